"""The narrow table interface. DynamoDB and SQLite implement it; every rule sits above it."""

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Final, Generic, Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct, field

from factkeep.service.domain.clock import Deadline

ItemKey = tuple[str, str]
"""Partition key and sort key."""

IndexName = Literal["by_time", "by_key", "by_due"]

INDEXES: Final[dict[IndexName, tuple[str, str]]] = {
    "by_time": ("shelf", "time_key"),
    "by_key": ("shelf", "name_key"),
    "by_due": ("queue", "due_key"),
}
"""The stored names of each index's partition key and sort key."""

FIRST: Final = "\x01"
LAST: Final = "\U0010ffff"
"""Sort before and after any text that a key holds."""

NAME_END: Final = "\x1f"
"""Ends a fact's key in `by_key`. It sorts below every character that such a key may hold."""


class Item(Struct, gc=False):
    pk: str
    sk: str
    ver: str
    """What conditions compare."""
    body: bytes
    """JSON."""
    ttl: int | None = None
    """When the store may remove the item. It can be days late."""
    count: int = 0
    # Index keys are written, and never read back.
    index_partition: str | None = field(default=None, name="shelf")
    time_key: str | None = None
    name_key: str | None = None
    queue: str | None = None
    due_key: str | None = None

    @property
    def key(self) -> ItemKey:
        return self.pk, self.sk


class Entry(NamedTuple):
    """A row of an index: its sort key there, and the item that it points to."""

    sort: str
    pk: str
    sk: str


class Range(NamedTuple):
    """The sort keys of one partition with `low <= key < high`."""

    partition: str
    low: str = FIRST
    high: str = LAST
    limit: int = 1_000
    descending: bool = False

    @classmethod
    def prefixed(
        cls, partition: str, prefix: str, limit: int = 1_000, *, descending: bool = False
    ) -> "Range":
        return cls(partition, prefix or FIRST, prefix + LAST, limit, descending)

    def after(self, key: str) -> "Range":
        """What is left once `key` has been read. It never reaches outside this range."""
        if self.descending:
            return self._replace(high=min(self.high, key))
        return self._replace(low=max(self.low, key + FIRST))


Row = TypeVar("Row")


class Page(Struct, Generic[Row], gc=False):
    """It may be shorter than the limit while there is more, but is empty only at the end."""

    rows: list[Row]
    more: bool


class Names(NamedTuple):
    """A step of the scan of the distinct names in `by_key`."""

    found: list[str]
    """For each name that matched, its greatest sort key."""
    rest: Range | None


class Expect(Enum):
    ANYTHING = "anything"


Expected = str | Expect | None
"""The `ver` that the item must have; None where it must be absent."""


class Put(NamedTuple):
    item: Item
    expect: Expected = Expect.ANYTHING

    @property
    def key(self) -> ItemKey:
        return self.item.key


class Delete(NamedTuple):
    key: ItemKey
    expect: Expected = Expect.ANYTHING


class Check(NamedTuple):
    key: ItemKey
    expect: str | None


class Advance(NamedTuple):
    """Sets `ver`, unless it would not grow, and adds one to `count`, which starts at the item's."""

    item: Item

    @property
    def key(self) -> ItemKey:
        return self.item.key


Write = Put | Delete | Check | Advance


class WriteConflict(Exception):
    """A condition failed, or another write was under way. Read again and decide again."""


class Table(Protocol):
    """A failure of the store itself is raised as `Unavailable` or `Busy`."""

    shards: int
    """How many index partitions a project's writes are spread over."""
    max_writes: int
    max_write_bytes: int
    streamed: bool
    """Whether a stream tells maintenance of each new item."""

    def get(self, keys: Sequence[ItemKey]) -> dict[ItemKey, Item]:
        """The items that exist, as last committed."""

    def query(self, ranges: Sequence[Range]) -> list[Page[Item]]:
        """One page of each range, as last committed."""

    def lookup(self, index: IndexName, ranges: Sequence[Range]) -> list[Page[Entry]]:
        """One page of each range of an index, which may lag."""

    def names(self, ranges: Sequence[Range], text: str) -> list[Names]:
        """One step down each range of `by_key`, looking for names that hold the text.

        A name is a sort key up to `NAME_END`. The cost of the whole scan grows with the number
        of names, however many entries each has.
        """

    def write(self, writes: Sequence[Write]) -> None:
        """All or nothing, each item at most once. Durable on return."""

    def write_each(self, groups: Sequence[Sequence[Write]]) -> list[bool]:
        """Independent writes, side by side. False for each that met a conflict."""

    def remove(self, keys: Sequence[ItemKey]) -> None:
        """Any number of items, with no condition and not atomically."""

    def expire(self, now: float, deadline: Deadline) -> bool:
        """Removes what is past its ttl, unless the store does so itself. False if more is left."""

    def scrub(self, *, thorough: bool = False) -> None:
        """Clears removed items' bytes from the store's own files, where it has any.

        `expire` later clears stray copies. `thorough` does that now, if it takes only a moment.
        """

    def full(self) -> bool:
        """Whether saves are refused for lack of room."""

    def close(self) -> None: ...


def get_one(table: Table, key: ItemKey) -> Item | None:
    return table.get([key]).get(key)


def scan(table: Table, span: Range, first: Page[Item] | None = None) -> Iterator[Item]:
    """Every item of a range, a page at a time. `first` is its first page, if already read."""
    page = table.query([span])[0] if first is None else first
    yield from page.rows
    while page.more:
        [page] = table.query([span.after(page.rows[-1].sk)])
        yield from page.rows


def try_write(table: Table, writes: Sequence[Write]) -> bool:
    try:
        table.write(writes)
    except WriteConflict:
        return False
    return True
