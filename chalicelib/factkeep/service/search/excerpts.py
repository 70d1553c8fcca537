"""The part of a long value that is shown for a match."""

from bisect import bisect_right
from collections.abc import Sequence

from factkeep.service.domain.facts import Fact
from factkeep.service.search.summaries import FactSummary
from factkeep.service.search.text import passages, value_text

_MOST_SHOWN = 3
_GAP = " …"


def cut(fact: Fact, summary: FactSummary, matched: Sequence[int], chars: int) -> str:
    """The matched passages that fit and the best one's neighbours, in the text's order."""
    if summary.layout is None:
        summary.layout = value_text(fact), tuple(passage.start for passage in passages(fact))
    text, starts = summary.layout
    bounds = sorted({*starts, len(text)})

    def end_of(start: int) -> int:
        return bounds[min(bisect_right(bounds, start), len(bounds) - 1)]

    def shown(numbers: list[int]) -> str:
        parts: list[str] = []
        end = 0
        for start in sorted({starts[number] for number in numbers}):
            if start > end:
                parts.append(_GAP if parts else _GAP.lstrip())
            end = end_of(start)
            parts.append(text[start:end])
        return "".join(parts)

    best, *others = matched[:_MOST_SHOWN]
    chosen = [best]
    # An exception often follows its rule, and the passage before gives it a beginning.
    for number in (*others, best + 1, best - 1):
        if 0 <= number < len(starts) and len(shown([*chosen, number])) <= chars:
            chosen.append(number)
    end = end_of(max(starts[number] for number in chosen))
    return (shown(chosen) + text[end : end + chars])[:chars]
