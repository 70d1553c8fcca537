"""Which embedding model is wanted, and where its prepared files are."""

import hashlib
import json
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

MANIFEST = "factkeep-model.json"
GRAPH = "encoder.onnx"
TOKENIZER = "sentencepiece.bpe.model"
WEIGHTS = "model.safetensors"

# Raised whenever the prepared files change in layout or in what they compute.
FORMAT = 2
MAX_TOKENS = 128


class HubModel(NamedTuple):
    name: str
    revision: str
    checksums: dict[str, str]
    cls_pooling: bool = False
    """Whether a text's vector is its first token's state. If not, it is the mean of all states."""
    mean_vector: Path | None = None
    """What the model's vectors for all texts have in common, to be subtracted."""


# The default is two models with one tokenizer, whose vectors are joined. The first is better at
# short facts and gives each word's vector. The second is better at questions, and twice as fast.
DEFAULT = (
    HubModel(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            TOKENIZER: "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
            WEIGHTS: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
    ),
    HubModel(
        "ibm-granite/granite-embedding-107m-multilingual",
        "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
        {
            "config.json": "aa3b6a5d1d6efeacdb844fb8ba773556463af2195003ad5e70a6f014d11be9cf",
            WEIGHTS: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
        },
        cls_pooling=True,
        # The mean over the sentences of the released docs and of benchmarks/data/keyed.*.
        mean_vector=Path(__file__).with_name("granite_mean.txt"),
    ),
)

# Where the Lambda package carries the prepared model.
BUNDLED = Path(__file__).with_name("bundled")


NO_RUNTIME = (
    "onnxruntime, which runs the search model, is not installed "
    "(it has no wheel for Python 3.15, Intel Macs or musl)"
)


class ModelError(Exception):
    """The model cannot be fetched, converted or loaded."""


@dataclass(frozen=True)
class ModelChoice:
    """`folder` holds the prepared model, or will. `source` is a user's own model to convert."""

    folder: Path
    source: Path | None = None
    cached: bool = True
    """False for a folder that was prepared elsewhere, which is never written to."""

    @property
    def ready(self) -> bool:
        """Whether every file is there, at its full length."""
        try:
            sizes = json.loads((self.folder / MANIFEST).read_bytes())["sizes"]
            return all((self.folder / name).stat().st_size == n for name, n in sizes.items())
        except (OSError, ValueError, KeyError):
            return False


def has_runtime() -> bool:
    return find_spec("onnxruntime") is not None


def choose_model(model: str | None = None, cache: Path | None = None) -> ModelChoice | None:
    """Resolve the settings, which default to FACTKEEP_MODEL and FACTKEEP_CACHE. None means off."""
    model = (os.environ.get("FACTKEEP_MODEL", "") if model is None else model).strip()
    if model.lower() == "off":
        return None
    source = Path(model).expanduser().resolve() if model else BUNDLED
    if (source / MANIFEST).is_file():
        return ModelChoice(source, cached=False)
    if not model:
        return ModelChoice(_cache_folder(cache, " ".join(part.revision for part in DEFAULT)))
    weights = source / WEIGHTS
    if not weights.is_file():
        raise ModelError(
            f"FACTKEEP_MODEL is {model!r}, which is neither 'off' nor a folder with {WEIGHTS} "
            f"or {MANIFEST} in it."
        )
    stat = weights.stat()
    return ModelChoice(_cache_folder(cache, f"{source}:{stat.st_size}:{stat.st_mtime_ns}"), source)


def _cache_folder(cache: Path | None, identity: str) -> Path:
    if cache is None:
        shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        cache = Path(os.environ.get("FACTKEEP_CACHE") or shared / "factkeep")
    digest = hashlib.sha256(identity.encode()).hexdigest()
    return cache.expanduser() / f"model-{FORMAT}-{digest[:12]}"
