"""What one segment of a stored index holds. Reading it needs neither numpy nor the model."""

import msgspec
from msgspec import Struct

from factkeep.service.search.summaries import FactSummary


class Segment(Struct):
    """Enough for ranking's first pass. The few best passages' vectors are read when needed."""

    summaries: list[FactSummary] = []
    unfinished: list[str] = []
    """The refs of facts that had no vectors yet, and are left out."""
    terms: str = ""
    """One on each line."""
    columns: dict[str, bytes] = {}
    """`Index.dump` says what they are."""
    size: int = 0
    """What its passages take in memory."""
    model: str | None = None
    """Whose vectors it has. While the model is being changed, that is not the manifest's."""


encode_segment = msgspec.json.Encoder().encode
decode_segment = msgspec.json.Decoder(Segment).decode
