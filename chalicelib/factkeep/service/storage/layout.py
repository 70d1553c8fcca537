"""The parts that table keys are made of. docs/storage.md shows the whole layout.

Ids and keys enter table keys only as digests. So no separator can be forged, table keys have
a fixed size, and bookkeeping that outlives a fact holds none of its text.
"""

from hashlib import blake2b
from zlib import crc32

# Sort-key prefixes inside a space. Facts sort first, so a purge removes them before all
# that is derived from them.
FACT = "f#"
REVISION = "h#"
JOURNAL = "l#"
MESSAGE = "m#"
VECTOR = "v#"
SEGMENT = "x#"

VARIANT_CHARS = 12
SEGMENT_CHARS = 2
OWNER_BYTES = 16


def digest(text: str, size: int = OWNER_BYTES) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()


def spread(text: str, over: int) -> int:
    return crc32(text.encode()) % over
