"""Which embedding model is wanted, and where its prepared files are."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

MANIFEST = "factkeep-model.json"
GRAPH = "encoder.onnx"
TOKENS = "tokens.npy"
TOKENIZER = "sentencepiece.bpe.model"
WEIGHTS = "model.safetensors"

# Raised whenever the prepared files change in layout or in what they compute.
FORMAT = 1
MAX_TOKENS = 128
TOKEN_BITS = 5

DEFAULT_NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"

# Where the Lambda package carries the prepared model.
BUNDLED = Path(__file__).with_name("bundled")


class ModelError(Exception):
    """The model cannot be fetched, converted or loaded."""


@dataclass(frozen=True)
class ModelChoice:
    """`folder` holds the prepared model, or will. `source` is a user's own model to convert."""

    folder: Path
    source: Path | None = None

    @property
    def ready(self) -> bool:
        return (self.folder / MANIFEST).is_file()


def choose_model(model: str | None = None, cache: Path | None = None) -> ModelChoice | None:
    """Resolve the settings, which default to FACTKEEP_MODEL and FACTKEEP_CACHE. None means off."""
    model = (os.environ.get("FACTKEEP_MODEL", "") if model is None else model).strip()
    if model.lower() == "off":
        return None
    if not model:
        bundled = ModelChoice(BUNDLED)
        return bundled if bundled.ready else ModelChoice(_cache_folder(cache, DEFAULT_REVISION))
    source = Path(model).expanduser().resolve()
    if ModelChoice(source).ready:
        return ModelChoice(source)
    weights = source / WEIGHTS
    if not weights.is_file():
        raise ModelError(
            f"FACTKEEP_MODEL is {model!r}, which is neither 'off' nor a folder with {WEIGHTS} "
            f"or {MANIFEST} in it."
        )
    stat = weights.stat()
    digest = hashlib.sha256(f"{source}:{stat.st_size}:{stat.st_mtime_ns}".encode()).hexdigest()
    return ModelChoice(_cache_folder(cache, digest), source)


def _cache_folder(cache: Path | None, digest: str) -> Path:
    if cache is None:
        shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        cache = Path(os.environ.get("FACTKEEP_CACHE") or shared / "factkeep")
    return cache.expanduser() / f"model-{FORMAT}-{digest[:12]}"
