"""Gets the model into the cache: whole or not at all, and once however many ask."""

import shutil
from pathlib import Path

from factkeep.service.search.model.choice import (
    DEFAULT,
    NO_RUNTIME,
    ModelError,
    choose_model,
    has_runtime,
)


def prepare(model: str | None = None, cache: Path | None = None) -> Path | None:
    """Return the prepared model's folder, making it if need be, or None if the model is off.

    `model` and `cache` default to FACTKEEP_MODEL and FACTKEEP_CACHE. Raises ModelError.
    """
    choice = choose_model(model, cache)
    if choice and not has_runtime():
        raise ModelError(f"Search is by keywords here: {NO_RUNTIME}.")
    if choice is None or choice.ready:
        return choice.folder if choice else None
    if not choice.cached:
        raise ModelError(
            f"The model in {choice.folder} is incomplete, or from an earlier release. Unset "
            "FACTKEEP_MODEL, run `factkeep model`, and copy the folder that it prints."
        )
    from filelock import FileLock

    from factkeep.service.search.model.convert import Source, convert, own_source
    from factkeep.service.search.model.download import download

    folder = choice.folder
    work = folder.with_suffix(".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if choice.ready:
                return folder
            if choice.source:
                sources = [own_source(choice.source)]
            else:
                sources = [
                    Source(m.name, download(m, work / m.revision), m.cls_pooling, m.mean_vector)
                    for m in DEFAULT
                ]
            convert(sources, work / "model")
            shutil.rmtree(folder, ignore_errors=True)
            (work / "model").rename(folder)
            shutil.rmtree(work)
    except OSError as error:
        raise ModelError(f"Could not prepare the search model in {folder}: {error}") from error
    return folder
