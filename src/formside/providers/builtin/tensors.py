"""Reads tensors from a BF16 or F32 safetensors checkpoint and writes them to a GGUF file, with numpy alone.

A GGUF file lists its tensors before their data. The list follows from the shapes, so each tensor is converted and
written in turn, and only one is in memory at a time.
"""

import math
from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

Weights = NDArray[np.float32]


def read_tensors(checkpoint: Path) -> dict[str, LocalTensor]:
    return SafetensorsLocal(checkpoint / "model.safetensors").tensors


def with_gguf_names(tensors: dict[str, LocalTensor], names: gguf.TensorNameMap) -> dict[str, LocalTensor]:
    renamed = {}
    for key, tensor in tensors.items():
        layer, _, role = key.rpartition(".")
        renamed[f"{names[layer]}.{role}"] = tensor
    return renamed


def write_file(
    writer: gguf.GGUFWriter,
    tensors: dict[str, LocalTensor],
    *,
    on_percent: Callable[[int], None],
    rearrange: Callable[[str, Weights], Weights] = lambda _key, weights: weights,
) -> None:
    """Write the metadata that `writer` has been given, and then the tensors. `rearrange` must keep their shapes."""
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for key, tensor in tensors.items():
        stored_as = _choose_storage_type(key, tensor)
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, stored_as))
        writer.add_tensor_info(key, tensor.shape, np.dtype(np.float32), size, raw_dtype=stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    done, total = 0, sum(tensor.data_range.size for tensor in tensors.values())
    for key, tensor in tensors.items():
        writer.write_tensor_data(
            gguf.quantize(rearrange(key, _read_weights(tensor)), _choose_storage_type(key, tensor))
        )
        done += tensor.data_range.size
        on_percent(100 * done // total)


def _choose_storage_type(key: str, tensor: LocalTensor) -> GGMLQuantizationType:
    # llama.cpp wants norms, biases, convolutions, positions and token types at full precision.
    is_quantisable = len(tensor.shape) == 2 and "position_embd" not in key and "token_types" not in key
    return GGMLQuantizationType.Q8_0 if is_quantisable else GGMLQuantizationType.F32


def _read_weights(tensor: LocalTensor) -> Weights:
    return gguf.dequantize(tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1), GGMLQuantizationType[tensor.dtype])
