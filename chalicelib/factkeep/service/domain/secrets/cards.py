"""Payment cards. One number in ten passes the Luhn check, so its issuer and label count too."""

import re
from collections.abc import Iterator

from factkeep.service.domain.secrets.keys import Span

_GAP = r"[\s\u200b._/\u2010-\u2015-]{1,3}"
_NUMBER = re.compile(
    rf"(?<![^\W_])(?<!\d[.,])(?:\d{{13,19}}|(?<!\d/)(?<!(?<!/)\d{{4}}[ -])(?:\d{{8}} \d{{8}}"
    rf"|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{4}}(?:{_GAP}\d{{4}}){{2}}{_GAP}\d{{3,4}}))(?![^\W_])"
)
# Each issuer's first digits and length. An IMEI has 15 digits, and does not start with 34 or 37.
_ISSUED = re.compile(
    r"(?:4|220[0-4]|62|67|63)\d*(?<=\d{16})|(?=\d{16}$)(?:5|2[2-7]|6011|64|65|35[2-8]|8600|9860)\d*"
    r"|3[47]\d{13}|3(?:0[0-5]|[68]\d)\d{11}"
)
# A bank account's number goes on after sixteen digits.
_GOES_ON = re.compile(r"[ -]\d{4}")
_CARDS_DETAILS = re.compile(
    r"\W{1,3}(?:(?:0[1-9]|1[0-2])/(?:20)?\d\d(?![\d/])|exp\b|cv[vc])", re.IGNORECASE
)
_WORD = re.compile(r"[A-ZА-ЯЁ]?[a-zа-яё]+|[^\W\d_]+|\d+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FILLER = re.compile(r"number|num|no|code|is|my|номер|код|\d{13,}|\d")
_OTHER_NUMBER = re.compile(
    r"(?:order|parcel|invoice|ticket|account|serial|barcode|contract|transaction|booking|imei|id)s?"
    r"|ord|iccid|sim|track\w*|shipment|acct|iban|tax|policy|ref|reference|status|инн|огрн(?:ип)?|омс"
    r"|(?:заказ|трек|посылк|отправлени|сч[её]т|договор|полис|транзакци|брон)\w{0,2}"
    r"|(?:серийн|штрих|лояльност|накладн)\w*"
)
_IBAN_START = re.compile(r"\b[a-z]{2}\d\d(?: \w{4})?\W*$", re.IGNORECASE)
_CARD = re.compile(r"cards?|карт(?:[аыуе]|ой|очк[аиу])?|visa|mastercard|amex|мир")
_NOT_FOR_PAYING = re.compile(
    r"loyalty|bonus|gift|discount|sim|member(?:ship)?|library|transport|travel|club|id"
    r"|(?:бонусн|подарочн|скидочн|дисконтн|клубн|транспортн)\w+"
)
_PAYING = re.compile(r"pa(?:y|id)\w*|charged?|billing|(?:о|за)?плат\w+")
_LINKS = ("for", "on", "для", "от")
_CODE = re.compile(
    r"(?<![a-z])(?:(?:cvv|cvc)2?|card[ _]security[ _]code)(?:[\s\"':=_—-]|code|код|is\b){0,6}"
    r"(\d{3,4})\b",
    re.IGNORECASE,
)
_FOUR_DIGITS = re.compile(r"\d\d\d\d")
_LABEL_CHARS = 60
_LABEL_WORDS = 4


def find_cards(text: str) -> Iterator[Span]:
    for found in _NUMBER.finditer(text) if _FOUR_DIGITS.search(text) else ():
        if _is_card(text, found):
            yield found.span()
    if "cv" in (lower := text.lower()) or "security" in lower:
        yield from (found.span(1) for found in _CODE.finditer(text))


def _is_card(text: str, found: re.Match[str]) -> bool:
    digits = "".join(str(int(digit)) for digit in found[0] if digit.isdecimal())
    issued = bool(_ISSUED.fullmatch(digits)) and _passes_luhn(digits)
    label = text[max(0, found.start() - _LABEL_CHARS) : found.start()]
    listed = map(str.lower, _WORD.findall(_DATE.sub(" date ", label)))
    words = [word for word in listed if not _FILLER.fullmatch(word)]
    *earlier, last = ["", *words[-_LABEL_WORDS:]]
    if _CARD.fullmatch(last):
        # Called a card, even a mistyped number gives most of the real one away.
        meant = issued or len(digits) == 16 or (digits[0] == "4" and _passes_luhn(digits))
        return meant and not _NOT_FOR_PAYING.fullmatch(earlier[-1])
    grouped = not found[0].isdecimal()
    if not issued or (grouped and _GOES_ON.match(text, found.end())) or _IBAN_START.search(label):
        return False
    if _CARDS_DETAILS.match(text, found.end()) or _says_what_card_is_for(words):
        return True
    # Further from its label, as in "order at Ozon …", it must not be written as a card's is.
    for word in [last] if grouped else [last, *reversed(earlier)]:
        if _OTHER_NUMBER.fullmatch(word):
            return False
        if word.isdecimal() or _CARD.fullmatch(word) or _PAYING.fullmatch(word):
            break
    return True


def _says_what_card_is_for(words: list[str]) -> bool:
    """As "card for orders" does, and "paid by card for order" does not."""
    return any(
        word in ("card", "карта") and after in _LINKS and before != "by"
        for before, word, after in zip(["", *words], words, words[1:], strict=False)
    )


def _passes_luhn(digits: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in weighted) % 10 == 0
