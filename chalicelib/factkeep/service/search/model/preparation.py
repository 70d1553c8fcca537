"""Gets the model into the cache: whole or not at all, and once however many ask."""

import shutil
from pathlib import Path

from factkeep.service.search.model.choice import DEFAULT_NAME, ModelChoice, ModelError, choose_model


def prepare(model: str | None = None, cache: Path | None = None) -> Path | None:
    """Return the prepared model's folder, making it if need be, or None if the model is off.

    `model` and `cache` default to FACTKEEP_MODEL and FACTKEEP_CACHE. Raises ModelError.
    """
    choice = choose_model(model, cache)
    if choice is None or choice.ready:
        return choice.folder if choice else None
    from filelock import FileLock

    from factkeep.service.search.model.convert import convert
    from factkeep.service.search.model.download import download

    folder = choice.folder
    work = folder.with_suffix(".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if ModelChoice(folder).ready:
                return folder
            source = choice.source or download(work / "source")
            convert(source, work / "model", choice.source.name if choice.source else DEFAULT_NAME)
            shutil.rmtree(folder, ignore_errors=True)
            (work / "model").rename(folder)
            shutil.rmtree(work)
    except OSError as error:
        raise ModelError(f"Could not prepare the search model in {folder}: {error}") from error
    return folder
