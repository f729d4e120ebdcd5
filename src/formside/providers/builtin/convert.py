"""From a SmolLM2 checkpoint (a Llama in BF16 safetensors) to a Q8_0 GGUF file, with numpy alone.

A GGUF file lists its tensors before their data. The list follows from the shapes, so each tensor is converted and
written in turn, and only one is in memory at a time.
"""

import json
import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray


def convert(checkpoint: Path, target: Path, *, name: str, on_percent: Callable[[int], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {
        f"{names[key.removesuffix('.weight')]}.weight": tensor
        for key, tensor in SafetensorsLocal(checkpoint / "model.safetensors").tensors.items()
    }
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        writer.add_name(name)
        _add_architecture(writer, config)
        _add_tokenizer(writer, checkpoint)
        for key, tensor in tensors.items():
            stored_as = _storage_type(tensor)
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, stored_as))
            writer.add_tensor_info(key, tensor.shape, np.dtype(np.float32), size, raw_dtype=stored_as)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        done, total = 0, sum(tensor.data_range.size for tensor in tensors.values())
        for key, tensor in tensors.items():
            writer.write_tensor_data(gguf.quantize(_weights(key, tensor, config), _storage_type(tensor)))
            done += tensor.data_range.size
            on_percent(100 * done // total)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(_head_size(config))


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_add_bos_token(False)  # the chat template writes it
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)


def _storage_type(tensor: LocalTensor) -> GGMLQuantizationType:
    # The vectors are normalisation weights, which llama.cpp wants at full precision.
    return GGMLQuantizationType.F32 if len(tensor.shape) == 1 else GGMLQuantizationType.Q8_0


def _weights(key: str, tensor: LocalTensor, config: dict[str, Any]) -> NDArray[np.float32]:
    weights = gguf.dequantize(tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1), GGMLQuantizationType[tensor.dtype])
    if key.endswith(("attn_q.weight", "attn_k.weight")):
        # Rotary embedding turns rows in pairs: a checkpoint pairs the halves of a head, llama.cpp pairs neighbours.
        halves = weights.reshape(-1, 2, _head_size(config) // 2, config["hidden_size"])
        return halves.swapaxes(1, 2).reshape(tensor.shape)
    return weights


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])
