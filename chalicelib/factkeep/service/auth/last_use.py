"""When each key was last used: noted in memory, and stored apart from any call."""

from msgspec.structs import replace

from factkeep.service.domain.clock import iso
from factkeep.service.storage.directory import Directory

_STEP_SECONDS = 60
"""A key's time is stored at most this often."""


class LastUse:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._seen: dict[str, float] = {}
        self._stored: dict[str, float] = {}

    def note(self, key_id: str, now: float) -> None:
        self._seen[key_id] = now

    def of(self, key_id: str, stored: str | None) -> str | None:
        """The later of the stored time and what this process has seen."""
        seen = self._seen.get(key_id)
        return stored if seen is None else max(stored or "", iso(seen))

    def flush(self, now: float, *, everything: bool = False) -> None:
        keys = self._directory.keys
        for key_id, seen in self._seen.copy().items():
            stored = self._stored.get(key_id, 0)
            if seen <= stored or not (everything or now - stored >= _STEP_SECONDS):
                continue
            found = keys.get(key_id)
            if found and (found.record.last_used_at or "") < iso(seen):
                used = replace(found.record, last_used_at=iso(seen))
                # The condition keeps a key that was revoked meanwhile from coming back.
                if not self._directory.commit(keys.put(used, found)):
                    continue
            self._stored[key_id] = seen
