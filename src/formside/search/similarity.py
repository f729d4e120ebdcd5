"""Arithmetic on vectors. It needs numpy, so it is imported by the first search that has a vector."""

from collections.abc import Sequence

import numpy as np

from formside.search.embedder import Vector


def compare(vector: Vector, others: Sequence[Vector]) -> list[float]:
    """Give the cosine of a vector with each of some others: 1 if they point the same way, 0 if they are unrelated."""
    one = np.frombuffer(vector, np.int8).astype(np.float32)
    many = np.frombuffer(b"".join(others), np.int8).reshape(len(others), len(one)).astype(np.float32)
    # With `@`, BLAS would start a thread for each core.
    lengths = np.sqrt(np.einsum("ij,ij->i", many, many) * np.einsum("j,j", one, one))
    cosines: list[float] = (np.einsum("ij,j->i", many, one) / np.maximum(lengths, 1)).tolist()
    return cosines


def find_closest_signs(signs: bytes, others: bytearray, limit: int) -> list[int]:
    """Give the places of those signs, among others that lie end to end, which differ in the fewest bits."""
    one = np.frombuffer(signs, np.uint64)
    differing = np.bitwise_count(np.frombuffer(others, np.uint64).reshape(-1, len(one)) ^ one)
    distances = np.einsum("ij->i", differing, dtype=np.uint16)
    places: list[int] = np.argsort(distances, kind="stable")[:limit].tolist()
    return places
