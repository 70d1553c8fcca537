"""Holds the model: loads it at first need, and says why when there is none."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from factkeep.service.domain.errors import BadInput
from factkeep.service.search.model.choice import NO_RUNTIME, ModelError, choose_model, has_runtime
from factkeep.service.search.model.preparation import prepare

if TYPE_CHECKING:
    from factkeep.service.search.model.embedder import Embedder

_RETRY_SECONDS = 300.0


class ModelLoader:
    def __init__(self, model: str | None, cache: Path | None, *, fetch: bool) -> None:
        """With `fetch`, a missing model is downloaded. Lambda's comes in its package."""
        try:
            self._choice = choose_model(model or "", cache)
        except ModelError as error:
            raise BadInput(str(error), "Correct it, or unset it.") from error
        self._off = "the search model is switched off"
        if self._choice and not has_runtime():
            self._choice = None
            self._off = NO_RUNTIME
        self.loaded: Embedder | None = None
        self._prepare = partial(prepare, model or "", cache) if fetch else None
        self._loading = threading.Lock()
        self._preparing: threading.Thread | None = None
        self._next_try = 0.0
        self._broken = False

    @property
    def off(self) -> bool:
        """Whether this process will never have a model."""
        return self._choice is None

    @property
    def preparing(self) -> bool:
        return self._preparing is not None and self._preparing.is_alive()

    @property
    def absence(self) -> str:
        if self._choice is None:
            return self._off
        if self._broken or not (self._choice.cached or self._choice.ready):
            return "the search model's files cannot be loaded"
        if self.preparing or self._choice.ready:
            return "the search model is still being prepared"
        return "the search model is not installed; `factkeep model` installs it"

    def get(self) -> "Embedder | None":
        if self.loaded or self._choice is None or self._broken:
            return self.loaded
        if not self._choice.ready:
            self.start_preparing()
            return None
        with self._loading:
            if self.loaded is None:
                from factkeep.service.search.model.embedder import Embedder

                try:
                    self.loaded = Embedder(self._choice.folder)
                except ModelError:
                    self._broken = True
        return self.loaded

    def is_coming(self) -> bool:
        """Whether there is no model yet, but one is being prepared. One that is ready is loaded."""
        return self.get() is None and self.preparing

    def start_preparing(self) -> None:
        """In the background, unless the model is there or a recent try has failed."""
        with self._loading:
            wanted = self._choice and self._choice.cached and not self._choice.ready
            if wanted and self._prepare and not self.preparing and monotonic() >= self._next_try:
                self._next_try = monotonic() + _RETRY_SECONDS
                self._preparing = threading.Thread(
                    target=_announce, args=[self._prepare], name="model", daemon=True
                )
                self._preparing.start()


def _announce(prepare_model: Callable[[], object]) -> None:
    try:
        prepare_model()
    except ModelError as error:
        print(f"factkeep: {error} Until then, search uses keywords.", file=sys.stderr)
    else:
        print("factkeep: search by meaning is ready.", file=sys.stderr)
