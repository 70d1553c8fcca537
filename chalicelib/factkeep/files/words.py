"""How people write names, numbers and times in a sheet, in English and Russian."""

import re
from datetime import UTC, datetime
from typing import Generic, Literal, TypeVar
from unicodedata import normalize

from factkeep.service.domain.facts import MemoryType, Scope, Source
from factkeep.service.domain.keys import fold
from factkeep.service.domain.values import ValueFormat

T = TypeVar("T")
Language = Literal["en", "ru"]

_NOISE = re.compile(r"[\s_.:*\-\ufeff]+")
_LONGEST_WORD = 100
_DATE = re.compile(r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})(?:[T, ]+(.+))?")
_NAMED_MONTH = re.compile(
    r"(?:(\d{1,2})[ -])?([^\W\d]{3,9})\.?[ -](?(1)|(\d{1,2}),? )(\d{4})(?: ?г\.?)?"
)
_MONTHS = (
    *("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"),
    *("янв", "фев", "мар", "апр", "мая", "июн", "июл", "авг", "сен", "окт", "ноя", "дек"),
)
_TIME = re.compile(r"(\d{1,2})(:[\d:.,]+)\s*([ap]m)?\s*(z|utc|[+-][\d:]+)?", re.IGNORECASE)


def plain(text: str) -> str:
    """Without letter case, spacing and the marks that decorate a heading."""
    return _NOISE.sub("", fold(normalize("NFKC", text.strip()[:_LONGEST_WORD])))


def quoted(text: str) -> str:
    """A piece of the file, short enough for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


class Vocabulary(Generic[T]):
    """Each meaning has its own name, a Russian one, and perhaps further spellings."""

    def __init__(self, spellings: dict[T, str]) -> None:
        lists = {meaning: text.split("|") for meaning, text in spellings.items()}
        self.meanings = [*spellings]
        self._russian = {meaning: found[0] for meaning, found in lists.items()}
        self._meanings = {
            form: meaning
            for meaning, found in lists.items()
            for word in (str(meaning), *found)
            for form in (word, plain(word))
        }

    def find(self, word: str) -> T | None:
        found = self._meanings.get(word)
        return self._meanings.get(plain(word)) if found is None else found

    def read(self, word: str) -> T:
        if (found := self.find(word)) is None:
            choices = ", ".join(str(meaning).lower() for meaning in self._russian)
            raise ValueError(f"is {quoted(word)}, and should be one of: {choices}")
        return found

    def write(self, meaning: T, language: Language) -> str:
        return self._russian[meaning] if language == "ru" else str(meaning).lower()


SCOPES = Vocabulary[Scope](
    {
        "thread": "Диалог|conversation",
        "user": "Пользователь",
        "project": "Проект",
        "organization": "Организация|organisation",
    }
)
TYPES = Vocabulary[MemoryType](
    {
        "semantic": "семантическая|семантический|факт",
        "episodic": "эпизодическая|эпизодический|событие",
        "procedural": "процедурная|процедурный|правило",
    }
)
SOURCES = Vocabulary[Source](
    {"explicit": "явный", "extracted": "извлечённый", "manual": "вручную", "system": "система"}
)
FORMATS = Vocabulary[ValueFormat]({"text": "текст", "json": "json"})
SWITCHES = Vocabulary({True: "да|истина|yes|y|1", False: "нет|ложь|no|n|0"})
COLUMNS = Vocabulary(
    {
        "scope": "Область|Область памяти|namespace",
        "key": "Ключ|Ключи|keys",
        "value": "Значение|Значения|values",
        "value_format": "Формат значения",
        "description": "Описание",
        "user": "Пользователь|user id|ID пользователя",
        "thread": "Диалог|thread id|ID диалога",
        "memory_type": "Тип памяти|Тип|type",
        "source": "Источник",
        "confidence": "Уверенность",
        "locked": "Заблокировано|Блокировка",
        "ttl_seconds": "Срок в секундах",
        "expires_at": "Истекает|expires",
        "happened_at": "Произошло|happened",
        "created_at": "Создано|created",
        "updated_at": "Обновлено|updated",
        "updated_by": "Автор",
        "project": "Проект",
        "action": "Действие",
        "record": "Запись",
        "export_format": "Формат экспорта",
        "export_stamp": "Метка экспорта",
        "value_continued": "Продолжение значения",
        "id": "№|#|version|Действия",
    }
)
FIELDS = {*COLUMNS.meanings, "namespace", "version", "cites", "said_at"}
"""The names that a JSON record may use."""


def read_number(text: str) -> float:
    """With a decimal point or comma, or as a percentage."""
    digits = normalize("NFKC", text[:_LONGEST_WORD]).strip().replace(",", ".")
    try:
        return float(digits[:-1]) / 100 if digits.endswith("%") else float(digits)
    except ValueError:
        raise ValueError(f"is {quoted(text)}, and should be a number") from None


def read_whole(text: str) -> int:
    if not (digits := "".join(text.split())).isdecimal() or len(digits) > 20:
        raise ValueError(f"is {quoted(text)}, and should be a whole number, in digits alone")
    return int(digits)


def read_time(text: str) -> datetime:
    """A time with no zone is UTC."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _written_time(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _written_time(text: str) -> datetime:
    unreadable = ValueError(f"is {quoted(text)}; write a time as 2030-01-31 or 2030-01-31T12:00Z")
    named = _NAMED_MONTH.match(text)
    if named and (name := named[2][:3].lower()) in _MONTHS:
        numbers = f"{named[1] or named[3]}.{_MONTHS.index(name) % 12 + 1}.{named[4]}"
        text = numbers + text[named.end() :]
    date = _DATE.fullmatch(text) if len(text) < _LONGEST_WORD else None
    clock = _TIME.fullmatch(date[5] or "0:00") if date else None
    if date is None or clock is None or 4 not in (len(date[1]), len(date[4])):
        raise unreadable
    day, month, year = int(date[1]), int(date[3]), int(date[4])
    if len(date[1]) == 4:
        year, day = day, year
    elif date[2] != "." and month > 12:
        day, month = month, day
    elif date[2] != "." and day <= 12 and day != month:
        raise ValueError(f"is {quoted(text)}, where either number may be the day; write YYYY-MM-DD")
    hour = int(clock[1])
    if clock[3]:
        hour = hour % 12 + (12 if clock[3].lower() == "pm" else 0)
    zone = (clock[4] or "Z").upper().replace("UTC", "Z")
    try:
        return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{hour:02}{clock[2]}{zone}")
    except ValueError:
        raise unreadable from None
