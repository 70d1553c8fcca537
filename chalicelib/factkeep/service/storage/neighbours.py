"""A few of a shared space's facts, found through the indexes. Those lag, so read the facts too."""

from collections.abc import Iterable

from factkeep.service.storage.addresses import Space
from factkeep.service.storage.index_keys import index_name, index_partition
from factkeep.service.storage.layout import FACT
from factkeep.service.storage.table import NAME_END, Range, Table

_EACH_WAY = 12


def with_keys_near(table: Table, space: Space, texts: Iterable[str]) -> dict[str, str]:
    """The keys, by ref, that stand just before and after each text in the alphabet."""
    partition, spans = index_partition(space, table.shards), []
    for name in dict.fromkeys(map(index_name, texts)):
        spans.append(Range(partition, low=name, limit=_EACH_WAY))
        spans.append(Range(partition, high=name, limit=_EACH_WAY, descending=True))
    entries = (entry for page in table.lookup("by_key", spans) for entry in page.rows)
    return {entry.sk[len(FACT) :]: entry.sort.partition(NAME_END)[0] for entry in entries}


def newest(table: Table, space: Space, count: int) -> list[str]:
    span = Range(index_partition(space, table.shards), limit=count, descending=True)
    return [entry.sk[len(FACT) :] for entry in table.lookup("by_time", [span])[0].rows]
