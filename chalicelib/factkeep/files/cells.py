"""An XLSX cell as the text that a person sees in it."""

import re
from decimal import Decimal
from functools import lru_cache
from string import ascii_uppercase, digits
from typing import NamedTuple
from xml.etree.ElementTree import Element

from factkeep.files.supply import damaged

_ROUNDED_FROM = 1e15
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
# What XML cannot hold or would change, and an underscore that would start an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|([-+() ])|([0#])|(.)')
_CONDITION = re.compile(r"\[<=(\d{1,20})\]([^;]*);([^;]*)")


class Unreadable(str):
    """Stands for a cell that has no text to give, and says why."""


class CellReader(NamedTuple):
    prefix: str
    strings: dict[int, str]
    formats: dict[str, str]
    from_1904: bool

    def row(self, row: Element) -> dict[int, str]:
        cells, column = {}, -1
        for cell in row:
            name = cell.get("r")
            column = column_of(name.rstrip(digits)) if name else column + 1
            if len(cell):
                inline = cell.get("t") == "inlineStr"
                if text := rich_text(cell[-1]) if inline else self._text(cell):
                    cells[column] = text
        return cells

    def _text(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if not (text := cell.findtext(self.prefix + "v")):
            if kind != "str" and cell.find(self.prefix + "f") is not None:
                return Unreadable(f"Cell {_name(cell)} is a formula with no saved result.")
            return ""
        try:
            if kind == "s":
                return self.strings[int(text)]
            if kind == "n" and abs(float(text)) >= _ROUNDED_FROM:
                return Unreadable(f"Cell {_name(cell)} is a number, rounded to 15 digits.")
            if kind == "n":
                return shown(text, self.formats.get(cell.get("s", "0"), ""), self.from_1904)
        except (KeyError, ValueError, ArithmeticError):
            return Unreadable(f"Cell {_name(cell)} is damaged, or is a date out of range.")
        if kind == "e":
            return Unreadable(f"Cell {_name(cell)} shows the error {text[:20]}.")
        if kind == "b":
            return "true" if text in ("1", "true") else "false"
        return unescape(text)


def _name(cell: Element) -> str:
    return cell.get("r", "")[:12]


@lru_cache(maxsize=1_024)
def column_of(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise damaged("a cell has no proper address")
    number = 0
    for letter in letters:
        number = 26 * number + ascii_uppercase.index(letter) + 1
    return number - 1


def rich_text(item: Element) -> str:
    """A string's runs joined, without its phonetic guide."""
    if len(item) == 1 and not len(only := item[0]):
        text = only.text or ""
        return unescape(text) if "_x" in text else text
    runs = [item, *(run for run in item if run.tag.rpartition(":")[2] == "r")]
    texts = (part.text for run in runs for part in run if part.tag.rpartition(":")[2] == "t")
    return unescape("".join(text or "" for text in texts))


def escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape(text: str) -> str:
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    try:
        # An emoji may be written as its two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        return Unreadable("A cell holds half of a character.")


def shown(stored: str, code: str, from_1904: bool) -> str:
    """A number as text. Its format counts where it makes a date, a percentage or a code of it."""
    number = float(stored)
    # A spreadsheet keeps 15 digits, and stores 0.3 as 0.30000000000000004.
    exact = Decimal(f"{number:.15g}")
    if code:
        if _is_date(code):
            return _date(number, code, from_1904)
        if code.endswith("%"):
            return f"{(exact * 100).normalize():f}%"
        if (whole := f"{exact:f}").isdecimal():
            return _masked(whole, code)
    return f"{exact:f}"


@lru_cache(maxsize=256)
def _is_date(code: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return is_date_format(code)


def _date(number: float, code: str, from_1904: bool) -> str:
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    if "[h" in code.lower():
        minutes, seconds = divmod(round(number * 86_400), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    moment = from_excel(number, MAC_EPOCH if from_1904 else WINDOWS_EPOCH)
    text = str(moment).removesuffix(" 00:00:00")
    return text.removesuffix(":00") if "s" not in code.lower() else text


def _masked(whole: str, code: str) -> str:
    """The digits in a mask such as 000 or +7 (000) 000-00-00. Other formats leave them bare."""
    if choice := _CONDITION.fullmatch(code):
        code = choice[2] if int(whole) <= int(choice[1]) else choice[3]
    tokens = _FORMAT_TOKEN.findall(code)
    if any(other and not other.isdecimal() for *_, other in tokens):
        return whole
    places = sum(bool(token[3]) for token in tokens)
    text, left = "", whole
    for *literals, place, digit in reversed(tokens):
        if not place:
            text = "".join(literals) + digit + text
            continue
        places -= 1
        taken, left = (left[-1:], left[:-1]) if places else (left, "")
        text = (taken or place.strip("#")) + text
    return whole if left else text.strip()
