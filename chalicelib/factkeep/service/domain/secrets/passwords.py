"""Passwords. The word alone is no secret: what follows it must be the password itself."""

import re
from collections.abc import Iterator

from factkeep.service.domain.secrets.keys import Span

_LABEL = re.compile(
    r"pass(?:word|wd|phrase|code)s?(?![a-z])|(?<![a-z])pwd(?![a-z])|парол[ьяеию]м?"
    r"|(?:seed|сид)[ _-](?:phrase|фраза)|(?:^|(?<=[,;:] )|(?<=db_))pass(?= ?[:=])",
    re.IGNORECASE | re.MULTILINE,
)
# After the label: a few words such as "for the router", a link such as ":" or "is", and a token.
_STATED = re.compile(
    r"""(?P<between>(?:[ _](?:[^\W_]|[@.'-]){1,30}+){0,4}?)["']?
    (?P<link>\ ?[:=]\s{0,3}|\ [—–-]\ |\ (?:is\ now|is|was|это|теперь):?\ )
    (?P<token>["'«“][^\n"'»”]{3,40}["'»”]|\S{3,128})(?P<rest>[^\n]{0,120})""",
    re.VERBOSE | re.IGNORECASE,
)
# A number after "the password for account" names the account.
_BARE = re.compile(
    r"(?: (?:for|от|для|к)(?: (?!account|user|id\b|аккаунт|учет|учёт|лицев)[\w@.-]{1,30}+){1,2}?)?"
    r"(?:(?: changed| set| измен[её]н| смен[её]н)? (?:to|на))? (?P<token>(?=\S{0,60}?\d)\S{4,128})",
    re.IGNORECASE,
)
_FOR_WHAT = re.compile(r"$|[ _](?:for|to|от|для|к)[ _]", re.IGNORECASE)
_SOMEONES = re.compile(r"\b(?:my|his|her|their|мой|его|её)\b", re.IGNORECASE)
_HINTS = ("pass", "pwd", "парол", "phrase", "фраза")
_IN_ADDRESS = re.compile(r"://[^\s/:@]{0,100}:([^\s/]{3,128})@(?=\w)")
_PIN = re.compile(
    r"(?<![^\W_])(?:pin|пин)(?:[\s\"':=_—-]|code|код|is\b|карты|от){1,8}(\d{4})(?![\w-]|\.\d)", re.I
)
_AFTER_LOGIN = re.compile(r"(?:login|user(?:name)?|логин)(?:[ _/]|and|и){1,5}$", re.IGNORECASE)

# Next to the label, these make the text one about a password.
_TOPIC = re.compile(
    r"(?<![^\W_])(?:polic|rule|hint|manager|reset|recover|length|requir|expir|error|issue|problem"
    r"|ticket|request|attempt|hash|storage|strength|forgot|status|link|has\b|has_|needs|order"
    r"|change(?!d (?:to|my))|updated?(?! to)|must|should|least|min|max"
    r"|политик|правил|подсказ|менеджер|сброс|восстанов|длин|требова|истек|ошибк|проблем|заявк"
    r"|попыт|хран|забы|статус|ссылк|смен[аыу]\b|смена_|заказ|должен|минимум|менее)",
    re.IGNORECASE,
)
_STATE = re.compile(
    r"yes|no|not|true|false|null|none|unknown|set|reset|forgot(?:ten)?|lost|weak|strong|wrong"
    r"|incorrect|invalid|secret|private|optional|mandatory|pending|hidden|the|same|and|for|with"
    r"|never|only|via|her|his|their|was|are|use|uses|ask|from|\w{4,}ed|\w{5,}ly|used|saved"
    r"|да|нет|есть|(?:не)?(?:забы|сброш|измен|смен|обнов|истек|истёк|установ|задан|извест|верн"
    r"|обязат|слаб|над[её]жн|утер|потер|нуж|требу|восстанов|скрыт)\w*",
    re.IGNORECASE,
)
# Tokens that mix letters, digits and signs, and are still no password.
_ORDINARY = re.compile(
    r"[\d./:-]*\d[./:-]\d[\d./:TZ+-]*|(?:19|20)\d\d|\d{1,3}[+-]?[^\W\d]*|\w+://.*|www\..*"
    r"|[\w.+-]+@[\w-]+\.[a-z]{2,}|(?:sha|aes|md|wpa|pbkdf|argon|oauth|fido)-?\d+\w*|[#№]\d+"
    r"|(?:office|microsoft|windows)\d+|[*•xх.]+|[<\[{$].*[>\]}]|\$[A-Z_]+|pass(?:word)?",
    re.IGNORECASE,
)
_SIGN = re.compile(r"[\d!@#$%^&*+=?~]")
_AROUND = "\"'`«»“”(),.;"
_PHRASE_WORDS = 4


def find_passwords(text: str) -> Iterator[Span]:
    # Looking for a plain string is many times faster than a pattern that ignores letter case.
    lower = text.lower()
    for label in _LABEL.finditer(text) if any(hint in lower for hint in _HINTS) else ():
        before = text[max(0, label.start() - 20) : label.start()].rpartition("\n")[2]
        if span := _after_link(text, label.end(), before) or _without_link(text, label.end()):
            yield span
    yield from (f.span(1) for f in _IN_ADDRESS.finditer(text) if not _ORDINARY.fullmatch(f[1]))
    if "pin" in lower or "пин" in lower:
        yield from (found.span(1) for found in _PIN.finditer(text))


def _after_link(text: str, start: int, before: str) -> Span | None:
    """As in `db_password: hunter2`, or «пароль от почты — Лето2024»."""
    found = _STATED.match(text, start)
    if found is None or _TOPIC.search(found["between"]):
        return None
    token, rest = found["token"].strip(_AROUND), found["rest"].strip(_AROUND + " }")
    whole = found.start("token"), found.end("rest")
    if _is_odd(token):
        return found.span("token")
    if _AFTER_LOGIN.search(before) and any(map(_is_odd, rest.split()[:2])):
        return whole
    # Plain words are a password only if nothing else is said, and they describe no state.
    words = [*token.split(), *rest.split()]
    if _TOPIC.search(before) or not _FOR_WHAT.match(found["between"]):
        return None
    if any(_STATE.fullmatch(word) or _ORDINARY.fullmatch(word) for word in words):
        return None
    if found["link"].strip()[0].isalpha() and not _SOMEONES.search(before):
        return None
    phrase = len(words) >= _PHRASE_WORDS and all(re.fullmatch("[a-z]{3,}", w) for w in words)
    return whole if phrase or (not rest and token) else None


def _without_link(text: str, start: int) -> Span | None:
    """As in `login ivan, password Qwerty123`. Only an odd token counts."""
    found = _BARE.match(text, start)
    return found.span("token") if found and _is_odd(found["token"].strip(_AROUND)) else None


def _is_odd(token: str) -> bool:
    """Whether it is unlike any word, date or address."""
    signs = _SIGN.search(token.rstrip("!?"))
    return len(token) > 3 and signs is not None and not _ORDINARY.fullmatch(token)
