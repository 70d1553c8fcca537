"""Payment cards. One number in ten passes the Luhn check, so its issuer and label count too."""

import re
from collections.abc import Iterator

from factkeep.service.domain.secrets.keys import Span

_GAP = r"[ \u00a0\u2009\u202f._\u2013-]{1,3}"
_NUMBER = re.compile(
    rf"(?<![^\W_])(?<!\d[.,])(?<!\d{{4}}[ -])(?:\d{{14,19}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}"
    rf"|\d{{4}}(?:{_GAP}\d{{4}}){{3}}(?![ -]\d{{4}}))(?![^\W_])"
)
# Each issuer's first digits and length. An IMEI has 15 digits, and does not start with 34 or 37.
_ISSUED = re.compile(
    r"(?:4|220[0-4]|62|67|63)\d*(?<=\d{16})|(?=\d{16}$)(?:5|2[2-7]|6011|64|65|35[2-8]|8600|9860)\d*"
    r"|3[47]\d{13}|3(?:0[0-5]|[68]\d)\d{11}"
)
_FILLER = r"(?:[\W_]|number|num|no|id|code|is|номер|код)*$"
_OTHER_NUMBER = re.compile(
    r"(?:order|\bord|imei|iccid|sim|track|parcel|invoice|ticket|account|acct|iban|tax|serial|barcode"
    r"|contract|policy|заказ|трек|посылк|отправлени|сч[её]т|инн|огрн|серийн|штрих|договор|полис"
    rf"|(?:loyalty|bonus|gift|discount|sim|бонусн|подарочн|скидочн)\w*?[ _-](?:card|карт)|лояльност"
    rf"|\b[a-z]{{2}}\d\d(?: \w{{4}})?)[^\W\d_]{{0,4}}{_FILLER}",
    re.IGNORECASE,
)
_CARD = re.compile(rf"(?:card|карт[аыуе]?|visa|мир){_FILLER}", re.IGNORECASE)
_CODE = re.compile(
    r"(?<![a-z])(?:cvv|cvc)2?(?:[\s\"':=_—-]|code|код|is\b){0,6}(\d{3,4})\b", re.IGNORECASE
)
_FOUR_DIGITS = re.compile(r"\d\d\d\d")
_LABEL_CHARS = 40


def find_cards(text: str) -> Iterator[Span]:
    for found in _NUMBER.finditer(text) if _FOUR_DIGITS.search(text) else ():
        digits = "".join(str(int(digit)) for digit in found[0] if digit.isdecimal())
        issued = bool(_ISSUED.fullmatch(digits)) and _passes_luhn(digits)
        label = text[max(0, found.start() - _LABEL_CHARS) : found.start()]
        # Called a card, even a mistyped number gives most of the real one away.
        if (issued or (len(digits) == 16 and _CARD.search(label))) and not _OTHER_NUMBER.search(
            label
        ):
            yield found.span()
    if "cv" in text.lower():
        yield from (found.span(1) for found in _CODE.finditer(text))


def _passes_luhn(digits: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in weighted) % 10 == 0
