"""The table of token vectors, which is most of a model.

It stays outside the graph, so that it is mapped into memory instead of loaded. It is stored in
layers of two bits a number, and each layer corrects what the ones before got wrong. Every token is
in the first layer, Russian and English ones in the second too, and the commonest in a third.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PLACES = "token-places.npy"
_LAYERS = [f"tokens-{number}.npy" for number in range(3)]
_RUSSIAN_OR_ENGLISH = re.compile(r"[▁ -~А-яЁё«»—–№₽]+")
_COMMONEST = 16_000
# The four values that stand for normally distributed numbers with the least error (Lloyd-Max).
_LEVELS = np.array([-1.51, -0.4528, 0.4528, 1.51], np.float32)
_BOUNDS = (_LEVELS[1:] + _LEVELS[:-1]) / 2
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_OF_BYTE = _LEVELS[np.arange(256)[:, None] >> _SHIFTS & 3]
_ROWS_AT_ONCE = 4096


class TokenTable:
    def __init__(self, folder: Path) -> None:
        self._places, *self._layers = (
            np.asarray(np.load(folder / name, mmap_mode="r")) for name in (_PLACES, *_LAYERS)
        )

    def vectors(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """A row for each token: its vectors for all the models, side by side."""
        places = self._places.take(ids)
        # A token past the end of a layer gets its last row, which is zeros.
        first, *others = (_decode(layer.take(places, 0, mode="clip")) for layer in self._layers)
        return sum(others, first)


def write_table(folder: Path, tables: Sequence[NDArray[Any]], pieces: Sequence[str]) -> None:
    """`pieces` are the tokens' texts, commonest first. Each of `tables` has a row for each."""
    other = np.array([not _RUSSIAN_OR_ENGLISH.fullmatch(piece) for piece in pieces])
    order = np.argsort(other, kind="stable")
    counts = (len(order), int(np.count_nonzero(~other)), _COMMONEST)
    row = np.dtype([("scale", "<f4"), ("codes", "u1", tables[0].shape[1] // 4)])
    layers = [np.zeros((count + 1, len(tables)), row) for count in counts]
    for start in range(0, len(order), _ROWS_AT_ONCE):
        ids = order[start : start + _ROWS_AT_ONCE]
        left = np.stack([table[ids].astype(np.float32) for table in tables], axis=1)
        for layer in layers:
            rows = layer[:-1][start : start + _ROWS_AT_ONCE]
            if len(rows):
                left = left[: len(rows)]
                rows["scale"], rows["codes"] = _encode(left)
                left -= _decode(rows).reshape(left.shape)
    np.save(folder / _PLACES, np.argsort(order).astype(np.int32))
    for name, layer in zip(_LAYERS, layers, strict=True):
        np.save(folder / name, layer)


def _encode(vectors: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    spread = np.sqrt(np.mean(vectors**2, axis=-1, keepdims=True))
    codes = np.sum([vectors > bound * spread for bound in _BOUNDS], axis=0, dtype=np.uint8)
    levels = _LEVELS[codes]
    scale = (vectors * levels).sum(-1) / (levels**2).sum(-1)
    return scale, (codes.reshape(*codes.shape[:-1], -1, 4) << _SHIFTS).sum(-1, dtype=np.uint8)


def _decode(rows: NDArray[np.void]) -> NDArray[np.float32]:
    levels = _OF_BYTE.take(rows["codes"], axis=0) * rows["scale"][..., None, None]
    vectors: NDArray[np.float32] = levels.reshape(len(rows), -1)
    return vectors
