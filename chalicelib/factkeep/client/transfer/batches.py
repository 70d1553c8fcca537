"""Posts an import's batches two at a time, so that the service never waits for the next one."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from msgspec import Raw

from factkeep.client.exact import encode
from factkeep.client.transfer.calls import Post, exchange
from factkeep.files.rows import Batch

Reply = dict[str, Any]


class BatchSender:
    """Gives each batch back with its reply, in the file's order."""

    def __init__(self, post: Post, options: dict[str, Any]) -> None:
        self._post = post
        self._options = options
        self._state: str | None = None

    def check(self, batches: Iterator[Batch], *, dry_run: bool) -> Iterator[tuple[Batch, Reply]]:
        mode = {"dry_run": dry_run, "check_only": not dry_run}
        for batch, state, reply in self._in_pairs(batches, mode):
            if state != self._state:
                # It left before the last reply came, and that one had news.
                reply = self._send(batch, self._state, mode)
            self._state = reply["state"]
            yield batch, reply
        if self._state is None:
            # Even a file with no records learns of a wrong key or project.
            self._send(Batch(None, [], b"[]"), None, mode)

    def write(self, batches: Iterator[Batch]) -> Iterator[tuple[Batch, Reply]]:
        """The check has left the state complete."""
        return ((batch, reply) for batch, _, reply in self._in_pairs(batches, {}))

    def _in_pairs(
        self, batches: Iterator[Batch], mode: dict[str, bool]
    ) -> Iterator[tuple[Batch, str | None, Reply]]:
        sent: deque[tuple[Batch, str | None, Future[Reply]]] = deque()

        def wait_until(left: int) -> Iterator[tuple[Batch, str | None, Reply]]:
            while len(sent) > left:
                batch, state, reply = sent.popleft()
                yield batch, state, reply.result()

        with ThreadPoolExecutor(2, "import") as pool:
            for number, batch in enumerate(batches):
                # The first batch starts the state, or the audit event, that the rest share.
                if number == 1 or batch.ordered or (sent and sent[0][0].ordered):
                    yield from wait_until(0)
                sent.append((batch, self._state, pool.submit(self._send, batch, self._state, mode)))
                yield from wait_until(1)
            yield from wait_until(0)

    def _send(self, batch: Batch, state: str | None, mode: dict[str, bool]) -> Reply:
        body = {**self._options, **mode, "state": state, "records": Raw(batch.records)}
        return exchange(self._post, "/v1/admin/import", encode(body))
