"""A message as search sees it: whole if it is short, and otherwise in pieces."""

import re
from collections.abc import Iterator

PASSAGE_CHARS = 450
# The last end of a sentence; failing that, the last end of a word.
_BREAKS = [re.compile(end, re.DOTALL) for end in (r".*(\n|[.!?…]\s)", r".*\s")]


def passages(text: str) -> Iterator[str]:
    """Joined, they are the text. Stored vectors follow them, so a change needs a new model id."""
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        least, end = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        cuts = (pattern.match(text, least, end) for pattern in _BREAKS)
        end = next((cut.end() for cut in cuts if cut), end)
        yield text[start:end]
        start = end
    yield text[start:]
