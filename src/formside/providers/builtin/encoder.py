"""Converts the BERT in a sentence-transformers checkpoint to an embedding model in a Q8_0 GGUF file."""

import json
from base64 import b64decode
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf

from formside.providers.builtin.tensors import read_tensors, with_gguf_names, write_file

_UNUSED = ("pooler.", "embeddings.position_ids")


def convert_encoder(checkpoint: Path, target: Path, *, name: str, on_percent: Callable[[int], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    tensors = {key: tensor for key, tensor in read_tensors(checkpoint).items() if not key.startswith(_UNUSED)}
    with closing(gguf.GGUFWriter(target, "bert")) as writer:
        writer.add_name(name)
        _add_architecture(writer, config)
        if tokenizer["model"]["type"] == "Unigram":
            _add_unigram_tokenizer(writer, tokenizer, config["vocab_size"])
        else:
            _add_word_piece_tokenizer(writer, tokenizer)
        write_file(writer, with_gguf_names(tensors, names), on_percent=on_percent)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)


def _add_word_piece_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)

    def mark_start(token: str) -> str:
        # A checkpoint marks the pieces that continue a word, and llama.cpp those that begin one.
        return token.removeprefix("##") if token.startswith("##") else f"▁{token}"

    writer.add_tokenizer_model("bert")
    writer.add_token_list([token if token in special else mark_start(token) for token in tokens])
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])


def _add_unigram_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], size: int) -> None:
    scores: dict[str, float] = dict(tokenizer["model"]["vocab"])
    types = dict.fromkeys(scores, gguf.TokenType.NORMAL)
    types |= {token["content"]: gguf.TokenType.CONTROL for token in tokenizer["added_tokens"]}
    types |= {f"<unused{row}>": gguf.TokenType.UNUSED for row in range(len(types), size)}  # the weights have spare rows
    tokens = list(types)
    writer.add_tokenizer_model("t5")
    writer.add_token_list(tokens)
    writer.add_token_scores([scores.get(token, 0.0) for token in tokens])
    writer.add_token_types(list(types.values()))
    writer.add_precompiled_charsmap(b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(tokens.index("<s>"))
    writer.add_eos_token_id(tokens.index("</s>"))
    writer.add_pad_token_id(tokens.index("<pad>"))
    writer.add_unk_token_id(tokens.index("<unk>"))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
