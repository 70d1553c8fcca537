"""Fetches the default model's files from the hub, and checks them."""

import hashlib
import os
from pathlib import Path

import httpx
from tqdm import tqdm

from factkeep.service.search.model import choice
from factkeep.service.search.model.choice import HubModel, ModelError


def download(model: HubModel, folder: Path) -> Path:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in model.checksums.items():
        path = folder / name
        if path.exists() and sha256(path) == checksum:
            continue
        url = f"{hub}/{model.name}/resolve/{model.revision}/{name}"
        try:
            _fetch(url, path, name == choice.WEIGHTS)
        except httpx.HTTPError as error:
            raise ModelError(
                f"Could not download the search model from {hub}: {error}. Try again, or set "
                "FACTKEEP_MODEL to a copy of the folder that `factkeep model` prints on another "
                "machine, or to 'off'."
            ) from error
        if sha256(path) != checksum:
            path.unlink()
            raise ModelError(f"The search model's {name} from {hub} has the wrong checksum.")
    return folder


def _fetch(url: str, path: Path, progress: bool) -> None:
    """Download a file, going on from where an earlier try stopped if the server can."""
    have = path.stat().st_size if path.exists() else 0
    headers = {"Range": f"bytes={have}-"} if have else {}
    timeout = httpx.Timeout(300, connect=20)
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as reply:
        if reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        reply.raise_for_status()
        if reply.status_code != httpx.codes.PARTIAL_CONTENT:
            have = 0
        with (
            path.open("ab" if have else "wb") as file,
            tqdm(
                desc="Downloading the search model",
                initial=have,
                total=have + int(reply.headers.get("Content-Length", 0)),
                unit="B",
                unit_scale=True,
                mininterval=1,
                disable=not progress,
            ) as bar,
        ):
            for block in reply.iter_bytes(1 << 20):
                bar.update(file.write(block))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
