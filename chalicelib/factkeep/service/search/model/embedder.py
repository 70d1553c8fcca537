"""The embedding model at run time: text in, a vector for it and for each of its words out."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from factkeep.service.search.model import choice
from factkeep.service.search.model.choice import ModelError

Floats = NDArray[np.float32]

# XLM-RoBERTa puts its own four marks first, which moves every SentencePiece id up by one.
_START, _END, _UNKNOWN = 0, 2, 3
_PLANES = (1 << np.arange(choice.TOKEN_BITS)).astype(np.float32)
_MIDDLE = np.float32(((1 << choice.TOKEN_BITS) - 1) / 2)


@dataclass(frozen=True)
class Encoded:
    """`vector` has length 1. `states` has a row for each of `pieces`, the text's tokens."""

    vector: Floats
    pieces: list[str]
    states: Floats


class Embedder:
    """A loaded model. Making one takes about half a second; using it is thread-safe."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from sentencepiece import SentencePieceProcessor

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One thread each: requests run side by side, and catching up leaves a core for saves.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self.id: str = json.loads((folder / choice.MANIFEST).read_bytes())["id"]
            self._session = onnxruntime.InferenceSession(
                folder / choice.GRAPH, options, providers=["CPUExecutionProvider"]
            )
            self._tokenizer = SentencePieceProcessor(model_file=str(folder / choice.TOKENIZER))
            self._table = np.asarray(np.load(folder / choice.TOKENS, mmap_mode="r"))
        except Exception as error:
            # onnxruntime's errors share no narrower base.
            raise ModelError(f"Could not load the search model in {folder}: {error}") from error
        self.width: int = self._table.dtype["planes"].shape[1] * 8

    def encode(self, text: str) -> Encoded:
        """Texts go through one at a time, so a vector never depends on its neighbours."""
        found = self._tokenizer.encode(text)[: choice.MAX_TOKENS - 2]
        rows = self._table[[_START, *(id_ + 1 if id_ else _UNKNOWN for id_ in found), _END]]
        levels = _PLANES @ np.unpackbits(rows["planes"], axis=2)
        tokens = (levels - _MIDDLE) * rows["step"][:, None]
        states = self._session.run(None, {"tokens": tokens[None]})[0][0]
        return Encoded(unit(states.sum(0)), self._tokenizer.id_to_piece(found), states[1:-1])

    def embed(self, text: str) -> Floats:
        return self.encode(text).vector


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-9))
    return scaled
