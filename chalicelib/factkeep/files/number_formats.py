"""A spreadsheet's number as its format shows it.

Currency, units, percent, decimals and leading zeros stay. The decimal mark is always a point, there
is no thousands separator, and dates and times are ISO 8601 with only the parts that are shown.
Libraries that render formats follow one locale's display instead, such as 1,990.50 and 04.03.31.
"""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|(?P<padding>[_*].)'
    r"|\[(?P<condition>[<>=]{1,2}-?[\d.]+)\]|\[(?P<elapsed>h+|m+|s+)\]|(?P<colour>\[[^\]]*\])"
    r"|(?P<general>general|@)|(?P<noon>am/pm|a/p)|(?P<exponent>e[+-]0+)"
    r"|(?P<date>y+|m+|d+|h+|s+)|(?P<digit>[0#?])|(?P<mark>[.,%/;])|(?P<other>.)",
    re.IGNORECASE | re.DOTALL,
)
_LITERALS = ("quoted", "escaped", "currency", "other")
# How Russian formats separate thousands: # ##0.
_SPACED_THOUSANDS = re.compile(r"(?<=#)\\?[ \xa0](?=##0|###\\?[ \xa0]##0)")
_COMPARISONS = {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_COMPARISONS |= {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_DAY_SECONDS = 86_400


class _Token(NamedTuple):
    kind: str
    text: str


_Section = list[_Token]
_POINT = _Token("mark", ".")
_SLASH = _Token("mark", "/")


def shown(number: float, code: str, epoch: datetime) -> str:
    """Raises ArithmeticError or ValueError for a date that is out of range."""
    # A spreadsheet keeps 15 digits, and stores 0.3 as 0.30000000000000004.
    exact = Decimal(f"{number:.15g}")
    section, sign = _section_for(exact, _sections(code))
    kinds = {token.kind for token in section}
    if "elapsed" in kinds:
        return _duration(number, section)
    if "date" in kinds:
        return _moment(number, section, epoch)
    text = _number(abs(exact), section).strip()
    if not text:
        return f"{exact:f}"
    return sign + text if re.search("[1-9]", text) else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[_Section]:
    sections: list[_Section] = [[]]
    for found in _TOKEN.finditer(_SPACED_THOUSANDS.sub(",", code[:255])):
        kind = found.lastgroup or "other"
        if found[0] == ";":
            sections.append([])
        elif kind not in ("padding", "colour"):
            sections[-1].append(_Token("literal" if kind in _LITERALS else kind, found[kind]))
    # A later section with @ is for cells that hold text.
    return [s for n, s in enumerate(sections[:3]) if not n or _Token("general", "@") not in s]


def _section_for(number: Decimal, sections: list[_Section]) -> tuple[_Section, str]:
    """With the minus that it still needs. Red alone would not show in text."""
    if any(token.kind == "condition" for section in sections for token in section):
        section = next((s for s in sections if _applies(s, number)), [])
    else:
        wanted = 1 if number < 0 else 0 if number else 2
        section = sections[wanted if wanted < len(sections) else 0]
    signed = section is not sections[0] and any(
        token.kind == "literal" and set(token.text) & set("-−(") for token in section
    )
    return section, "-" if number < 0 and not signed else ""


def _applies(section: _Section, number: Decimal) -> bool:
    conditions = (token.text for token in section if token.kind == "condition")
    tests = ((text.rstrip("-.0123456789"), text.lstrip("<>=")) for text in conditions)
    return all(_COMPARISONS.get(how, operator.eq)(number, Decimal(to)) for how, to in tests)


def _number(number: Decimal, section: _Section) -> str:
    number *= 100 ** section.count(_Token("mark", "%"))
    places = [at for at, token in enumerate(section) if token.kind in ("digit", "exponent")]
    if not places:
        general = f"{number.normalize():f}"
        return "".join(general if t.kind == "general" else _literal([t]) for t in section)
    start, end = places[0], places[-1] + 1
    before, body, after = section[:start], section[start:end], section[end:]
    if before[-1:] == [_POINT]:
        before, body = before[:-1], [_POINT, *body]
    while after[:1] == [_Token("mark", ",")]:
        number, after = number / 1_000, after[1:]
    if _SLASH in body or after[:1] == [_SLASH]:
        return _literal(before) + _fraction(number, "".join(t.text for t in body + after))
    point = body.index(_POINT) if _POINT in body else len(body)
    decimals = "".join(token.text for token in body[point:] if token.kind == "digit")
    if body[-1].kind == "exponent":
        return _literal(before) + f"{float(number):.{len(decimals)}E}" + _literal(after)
    rounded = _ROUNDING.quantize(number, Decimal(1).scaleb(-len(decimals)))
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(len(decimals.rstrip("#?")), "0")
    digits = _masked(whole.lstrip("0"), body[:point])
    if fraction:
        digits = f"{digits or 0}.{fraction}"
    return _literal(before) + digits + _literal(after)


def _masked(whole: str, mask: _Section) -> str:
    """The digits in a mask such as 00000 or (000) 000-00-00. Its first place takes the rest."""
    text = ""
    for at, token in reversed(list(enumerate(mask))):
        if token.kind == "digit":
            taken, whole = (whole[-1:], whole[:-1]) if at else (whole, "")
            text = (taken or token.text.strip("#?")) + text
        else:
            text = _literal([token]) + text
    return whole + text


def _literal(tokens: _Section) -> str:
    return "".join(t.text for t in tokens if t.kind in ("literal", "mark") and t != ("mark", ","))


def _fraction(number: Decimal, code: str) -> str:
    found = re.fullmatch(r"([#0?]+ )?.*?/ ?([#0?]+|\d+)(.*)", code, re.DOTALL)
    if found is None:
        return f"{number:f}"
    mixed, places, unit = found.groups()
    if places.strip("#0?"):
        top, bottom = round(number * int(places)), int(places)
    else:
        top, bottom = Fraction(number).limit_denominator(10 ** len(places) - 1).as_integer_ratio()
    whole, top = divmod(top, bottom) if mixed else (0, top)
    parts = (str(whole) if whole or not top else "", f"{top}/{bottom}" if top else "")
    return " ".join(filter(None, parts)) + unit


def _parts(section: _Section) -> str:
    """A letter for each part that is shown: y, m, d, h, n for minutes, s, and w for a weekday."""
    codes = [token.text.lower() for token in section if token.kind in ("date", "elapsed")]
    letters = "".join("w" if code.startswith("ddd") else code[0] for code in codes)
    return re.sub("(?<=h)m|m(?=s)", "n", letters)


def _seconds(days: float, section: _Section) -> tuple[int, str]:
    """Whole seconds, and the decimals that are shown after them."""
    places = sum(token.kind == "digit" for token in section)
    whole, point, decimals = f"{days * _DAY_SECONDS:.{places}f}".partition(".")
    return int(whole), point + decimals


def _duration(days: float, section: _Section) -> str:
    seconds, decimals = _seconds(abs(days), section)
    parts = _parts(section).replace("m", "n")
    amounts = [seconds // {"h": 3_600, "n": 60}.get(part, 1) for part in parts]
    text = ":".join([str(amounts[0]), *(f"{amount % 60:02}" for amount in amounts[1:])])
    return ("-" if days < 0 else "") + text + decimals


def _moment(days: float, section: _Section, epoch: datetime) -> str:
    # Excel counts a 29 February 1900, so the days before it are one off.
    seconds, decimals = _seconds(days + (epoch.year == 1899 and 1 <= days < 60), section)
    moment, parts = epoch + timedelta(seconds=seconds), set(_parts(section))
    date = ""
    if "y" in parts:
        date = "%Y-%m-%d" if "d" in parts else "%Y-%m" if "m" in parts else "%Y"
    elif "m" in parts:
        date = "--%m-%d" if "d" in parts else "--%m"
    elif parts & {"d", "w"}:
        date = "---%d" if "d" in parts else "%Y-%m-%d"
    clock = ["%H"] * ("h" in parts) + ["%M"] * bool(parts & {"h", "n"}) + ["%S"] * ("s" in parts)
    return moment.strftime(f"{date} {':'.join(clock)}").strip() + decimals
