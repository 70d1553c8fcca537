"""The embedding model at run time: text in, a vector for it and for each of its words out."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from factkeep.service.search.model import choice
from factkeep.service.search.model.choice import ModelError
from factkeep.service.search.model.tokens import TokenTable

Floats = NDArray[np.float32]

_UNKNOWN_SCORE = -20.0


@dataclass(frozen=True)
class Encoded:
    """`vector` has length 1. `states` has a row for each of `pieces`, the text's tokens.

    Where the model is several joined, `states` are the first one's, and narrower than `vector`.
    """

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
            manifest = json.loads((folder / choice.MANIFEST).read_bytes())
            self.id: str = manifest["id"]
            self.width: int = manifest["width"]
            self._session = onnxruntime.InferenceSession(
                folder / choice.GRAPH, options, providers=["CPUExecutionProvider"]
            )
            self._tokenizer = SentencePieceProcessor(model_file=str(folder / choice.TOKENIZER))
            self._unknown: int = self._tokenizer.unk_id()
            self._table = TokenTable(folder)
        except Exception as error:
            # onnxruntime's errors share no narrower base.
            raise ModelError(f"Could not load the search model in {folder}: {error}") from error

    def encode(self, text: str) -> Encoded:
        """Texts go through one at a time, so a vector never depends on its neighbours."""
        found = self._tokenizer.encode(text)[: choice.MAX_TOKENS - 2] or [self._unknown]
        vector, states = self._session.run(None, {"tokens": self._table.vectors(found)[None]})
        return Encoded(vector[0, 0], self._tokenizer.id_to_piece(found), states[0, 1:-1])

    def likelihood(self, text: str) -> float:
        """The logarithm of the text's probability, by how common its pieces are."""
        ids: list[int] = self._tokenizer.encode(text)
        known: float = sum(map(self._tokenizer.get_score, ids))
        return known + _UNKNOWN_SCORE * ids.count(self._unknown)

    def embed(self, text: str) -> Floats:
        return self.encode(text).vector


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-9))
    return scaled
