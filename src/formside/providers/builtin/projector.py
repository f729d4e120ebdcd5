"""Converts the vision half of a SmolVLM checkpoint to a projector: the GGUF file that turns a picture into tokens."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf

from formside.providers.builtin.tensors import read_tensors, with_gguf_names, write_file

VISION_PREFIXES = ("model.vision_model.", "model.connector.")
# SigLIP, the encoder, takes each colour from -1 to 1.
COLOUR_MEAN = COLOUR_DEVIATION = (0.5, 0.5, 0.5)


def convert_projector(checkpoint: Path, target: Path, *, name: str, on_percent: Callable[[int], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, config["vision_config"]["num_hidden_layers"])
    tensors = {key: tensor for key, tensor in read_tensors(checkpoint).items() if key.startswith(VISION_PREFIXES)}
    with closing(gguf.GGUFWriter(target, "clip")) as writer:
        writer.add_name(name)
        writer.add_type(gguf.GGUFType.MMPROJ)
        writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
        writer.add_vision_projector_scale_factor(config["scale_factor"])
        writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
        _add_encoder(writer, config["vision_config"])
        _add_preprocessing(writer, tile_side=config["vision_config"]["image_size"])
        write_file(writer, with_gguf_names(tensors, names), on_percent=on_percent)


def _add_encoder(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_clip_has_vision_encoder(True)
    writer.add_vision_patch_size(config["patch_size"])
    writer.add_vision_block_count(config["num_hidden_layers"])
    writer.add_vision_embedding_length(config["hidden_size"])
    writer.add_vision_feed_forward_length(config["intermediate_size"])
    writer.add_vision_head_count(config["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(config["layer_norm_eps"])
    writer.add_vision_use_gelu(True)


def _add_preprocessing(writer: gguf.GGUFWriter, *, tile_side: int) -> None:
    writer.add_vision_image_mean(COLOUR_MEAN)
    writer.add_vision_image_std(COLOUR_DEVIATION)
    writer.add_vision_image_size(tile_side)
    # Each picture is scaled to this side and cut into tiles, which take seconds each. The checkpoint's own setting
    # makes up to 16, and this makes one. Smaller tiles would be quicker still, but they misread numbers.
    writer.add_vision_preproc_image_size(tile_side)
