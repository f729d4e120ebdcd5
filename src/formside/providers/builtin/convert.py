"""Converts the Llama in a SmolLM2 or SmolVLM checkpoint to a language model in a Q8_0 GGUF file."""

import json
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import gguf

from formside.providers.builtin.projector import VISION_PREFIXES
from formside.providers.builtin.tensors import Weights, read_tensors, with_gguf_names, write_file


def convert(checkpoint: Path, target: Path, *, name: str, on_percent: Callable[[int], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    config = config.get("text_config", config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {
        key.replace("model.text_model.", "model."): tensor
        for key, tensor in read_tensors(checkpoint).items()
        if not key.startswith(VISION_PREFIXES)
    }
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        writer.add_name(name)
        _add_architecture(writer, config)
        _add_tokenizer(writer, checkpoint)
        rearrange = partial(_pair_rotary_rows, config)
        write_file(writer, with_gguf_names(tensors, names), rearrange=rearrange, on_percent=on_percent)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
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
    ids |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_add_bos_token(False)  # the chat template writes it
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)


def _pair_rotary_rows(config: dict[str, Any], key: str, weights: Weights) -> Weights:
    if key.endswith(("attn_q.weight", "attn_k.weight")):
        # Rotary embedding turns rows in pairs: a checkpoint pairs the halves of a head, llama.cpp pairs neighbours.
        halves = weights.reshape(-1, 2, _head_size(config) // 2, config["hidden_size"])
        return halves.swapaxes(1, 2).reshape(weights.shape)
    return weights


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])
