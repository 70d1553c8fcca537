"""Makes facts' vectors, and stores them."""

import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import sleep

from factkeep.service.domain.clock import Deadline, seconds_since_request
from factkeep.service.search.meaning import embed_passage
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.text import Passage, passages
from factkeep.service.storage.facts import Stored
from factkeep.service.storage.table import Item
from factkeep.service.storage.vectors import Made, PassageVectors, fitted, unpack

_MOST_THREADS = 4
_QUIET_SECONDS = 0.05


@dataclass
class Work:
    """A fact, and its vectors so far."""

    stored: Stored
    passages: list[Passage]
    packed: list[PassageVectors]
    replaces: str | None
    """The version of its stored vectors, which may be those of an earlier value."""

    @classmethod
    def on(cls, stored: Stored, vectors: Item | None, model: str) -> "Work":
        packed = unpack(vectors, stored.fact.version, model)
        return cls(stored, passages(stored.fact), packed, vectors.ver if vectors else None)

    @property
    def done(self) -> bool:
        return len(self.packed) >= len(self.passages)


def embed(
    embedder: Embedder,
    work: Sequence[Work],
    deadline: Deadline,
    *,
    most: int | None = None,
    idle_cores: bool = False,
) -> list[Made]:
    """Adds up to `most` vectors to each fact, in order, and returns what must be stored.

    With `idle_cores`, further threads help while this process gets no requests.
    """
    before = [len(job.packed) for job in work]
    steps = [
        (job, number) for job in work for number in range(len(job.packed), len(job.passages))[:most]
    ]
    waiting = deque(enumerate(steps))
    vectors: dict[int, PassageVectors] = {}

    def run(helper: bool) -> None:
        # One passage is always made, so that even a slow store lets the work advance.
        while waiting and not (deadline.passed and (helper or vectors)):
            if helper and seconds_since_request() < _QUIET_SECONDS:
                sleep(_QUIET_SECONDS / 5)
                continue
            try:
                index, (job, number) = waiting.popleft()
            except IndexError:
                return
            vectors[index] = embed_passage(embedder, job.passages[number])

    helpers = min(_MOST_THREADS, os.cpu_count() or 1, len(steps)) - 1 if idle_cores else 0
    with ThreadPoolExecutor(_MOST_THREADS, "embedding") as pool:
        helping = [pool.submit(run, True) for _ in range(helpers)]
        try:
            run(False)
        finally:
            waiting.clear()
    for helper in helping:
        helper.result()
    for index in sorted(vectors):
        steps[index][0].packed.append(vectors[index])
    advanced = [job for job, count in zip(work, before, strict=True) if len(job.packed) > count]
    for job in advanced:
        job.packed = fitted(job.packed, len(job.passages))
    return [Made(job.stored, job.packed, job.done, job.replaces) for job in advanced]
