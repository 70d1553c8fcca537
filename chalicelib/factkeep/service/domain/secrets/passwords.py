"""Passwords. The word alone is no secret: what follows it must be the password itself."""

import re
from collections.abc import Iterator

from factkeep.service.domain.secrets.keys import Span

_LABEL = re.compile(
    r"pass(?:word|wd|phrase|code)s?(?-i:(?![a-z]))|(?<![a-z])(?:pwd?|parol)(?![a-z])"
    r"|парол[ьяеию]м?(?!й)|(?P<seed>(?:seed|сид)[ _-](?:phrase|фраза))|кодовое[ _]слово"
    r"|(?<![^\W_])(?:credentials(?=: \S{1,60}? ?[:/])|пасс(?= ?[:=]))"
    r"|(?:^|(?<=[,;:] )|(?:db|wi-?fi|mail|admin|root|user|login|smtp|ftp|ssh|sql|vpn)[ _])"
    r"pass(?= ?[:=])",
    re.IGNORECASE | re.MULTILINE,
)
_HINTS = ("pass", "pw", "parol", "парол", "пасс", "phrase", "фраза", "кодовое", "credentials")
# After the label: a few words such as "for the router", a link such as ":" or "is", and a token.
_STATED = re.compile(
    r"""(?P<between>(?:[^\W_]|[.-]){0,30}+(?:[ _]\(?(?:[^\W_]|[@.')-]){1,30}+){0,7}?)["'*]{0,2}
    (?P<link>\ {0,3}(?:=>|->|[:=])(?:\*\*)?\s{0,3}|\ [—–-]\ |\t|>(?!@)
      |(?:,\ which)?\ (?:is\ now|is|was|это|теперь):?\ )
    (?P<token>["'«“][^\n"'»”]{3,40}["'»”]|\S{3,128})(?=(?P<rest>[^\n]{0,120}))""",
    re.VERBOSE | re.IGNORECASE,
)
# A number after "the password for account" names the account.
_BARE = re.compile(
    r"(?: (?:for|от|для|к|у)"
    r"(?: (?!account|user|id\b|аккаунт|учет|учёт|лицев)[\w@.-]{1,30}+){1,2}?)?"
    r"(?P<to>(?: changed| (?:re)?set| измен[её]н| смен[её]н)? (?:to|на))?"
    r" (?P<token>(?=\S{0,60}?\d)\S{4,128})",
    re.IGNORECASE,
)
_DIRECT = re.compile(r" (?P<token>[\"'«“][^\n\"'»”]{4,40}[\"'»”]|[a-z]{4,40})(?=[.,]?$)", re.M)
_STATED_BEFORE = re.compile(
    r"(\S+) (?:is|as|—|-|это) (?:my|his|her|the|мой|его|её) (?:\w+ )?$", re.IGNORECASE
)
_ENDS = re.compile(r"$|[.,;!\n]| (?:for|от|для) ")
_FOR_WHAT = re.compile(r"[ _](?:for|to|от|для|к)[ _]", re.IGNORECASE)
_ACCOUNT = re.compile(r"|[ _.(-]*(?:wi-?fi|вайфа[йя]|[eg]?mail|почты|db|admin|root|\d)\)?", re.I)
_SOMEONES = re.compile(r"\b(?:my|his|her|their|our|the|мой|его|её)\b", re.IGNORECASE)
_NEXT_FIELD = re.compile(r"[,;] ?[\"']?\w+[\"']? ?[:=]")
_IN_ADDRESS = re.compile(r"://[^\s/:@]{0,100}:(?!\d+[?#])([^\s/]{3,128})@(?=\w)")
_PIN = re.compile(
    r"(?<![^\W_])(?:pin|пин)(?:[\s\"':=_—-]|code|код|is\b|for|my|card|от|моей|карты(?: [а-яё]+)?)"
    r"{1,10}(\d{4})(?![\w-]|\.\d)",
    re.IGNORECASE,
)
_AFTER_LOGIN = re.compile(r"(?:login|user(?:name)?|логин)(?:[ _/]|and|и){1,5}$", re.IGNORECASE)

# Next to the label, these make the text one about a password.
_TOPIC = re.compile(
    r"(?<![^\W_])(?:polic|rule|hint|manager|reset|recover|length|requir|expir|error|issue|problem"
    r"|ticket|request|attempt|hash|storage|strength|forgot|status|needs|order|rotat"
    r"|change(?!d (?:to|my))|updated?(?! to)|must|should|least"
    r"|(?:links?|has|min|max|minimum|maximum|смен[аыу])(?![^\W_])"
    r"|политик|правил|подсказ|менеджер|сброс|восстанов|длин|требова|истек|ошибк|проблем|заявк"
    r"|попыт|хран(?!илищ)|забы|статус|ссылк|заказ|должен|минимум|менее|вопрос)",
    re.IGNORECASE,
)
# So do these, after it.
_ASPECT = re.compile(
    r"[ _](?:ttl|age|days|count|regex|pattern|page|url|path|case|field|location|name|id)$", re.I
)
_STATE = re.compile(
    r"yes|no|not|true|false|null|none|unknown|set|reset|forgot(?:ten)?|lost|weak|strong|wrong"
    r"|incorrect|invalid|secret|private|optional|mandatory|pending|hidden|the|same|and|for|with"
    r"|never|only|via|her|his|their|was|are|use|uses|ask|from|\w{4,}ed|\w{5,}ly|used|saved"
    r"|да|нет|есть|(?:не)?(?:забы|сброш|измен|смен|обнов|истек|истёк|установ|задан|извест|верн"
    r"|обязат|слаб|над[её]жн|утер|потер|нуж|требу|восстанов|скрыт)\w*",
    re.IGNORECASE,
)
# What a password may be said to be. The endings are those of adjectives and participles.
_QUALITY = re.compile(
    r"correct|valid|(?:in)?secure|n/a|off|old|new|long|short|broken|stolen|unique|simple|complex"
    r"|easy|hard|bad|good|(?:un)?safe|fine|okay|blank|empty|gone|known|random|sent|t?here|below"
    r"|above|mine|yours|hers|theirs|right|one-time|[bs]crypt"
    r"|[а-яё]{3,}(?:[ыио]й|[её]н|[а-яё]ан|[еи]тся|[ау]ет)",
    re.IGNORECASE,
)
# English nouns end so too, so these count only in a sentence: "the password is important".
_ADJECTIVE = re.compile(r"[\w-]{4,}(?:ive|[ao]ry|ic|[ae]nt|al|ous|[ai]ble|ing|less)", re.I)
# Tokens that mix letters, digits and signs, and are still no password.
_ORDINARY = re.compile(
    r"[\d./:-]*\d[./:\u2013-]\d[\d./:TZ+-]*|(?:19|20)\d\d|\+\d{10,15}|\w+://.*|www\..*|(?:/[\w.-]+)+"
    r"|\d{1,3}(?:[+-][^\W\d]*|fa|[dhmx]|days?|chars?|mins?|bits?|st|nd|rd|th|[а-я]{0,2})"
    r"|[\w.+-]+@[\w-]+\.[a-z]{2,}|(?:sha|aes|md|wpa|pbkdf|argon|oauth|fido)-?\d+\w*|[#№]\d+"
    r"|(?:office|microsoft|windows)\d+|[*•xх.]+|[<\[{$][\w {}.:-]*[>\]}]|\$[A-Z_]+"
    r"|1?pass(?:word)?|(?:os\.|process\.)(?:get)?env.*",
    re.IGNORECASE,
)
_SIGN = re.compile(r"[\d!@#$%^&*+=?~]")
_AROUND = "\"'`«»“”(),.;"
_PHRASE_WORDS, _SEED_WORDS = 4, 12
_NEAR_CHARS, _BEFORE_CHARS = 20, 80
_MOST_BETWEEN = 4


def find_passwords(text: str) -> Iterator[Span]:
    # Looking for a plain string is many times faster than a pattern that ignores letter case.
    lower = text.lower()
    for label in _LABEL.finditer(text) if any(hint in lower for hint in _HINTS) else ():
        before = text[max(0, label.start() - _NEAR_CHARS) : label.start()].rpartition("\n")[2]
        span = _after_link(text, label, before) or _without_link(text, label.end(), before)
        if span := span or _before_label(text, label):
            yield span
    yield from (f.span(1) for f in _IN_ADDRESS.finditer(text) if not _ORDINARY.fullmatch(f[1]))
    if "pin" in lower or "пин" in lower:
        yield from (found.span(1) for found in _PIN.finditer(text))


def _after_link(text: str, label: re.Match[str], before: str) -> Span | None:
    """As in `db_password: hunter2`, or «пароль от почты — Лето2024»."""
    found = _STATED.match(text, label.end())
    if found is None or _TOPIC.search(between := found["between"]) or _ASPECT.search(between):
        return None
    for_what = _FOR_WHAT.match(between)
    if not for_what and len(between.replace("_", " ").split()) > _MOST_BETWEEN:
        return None
    token, rest = found["token"].strip(_AROUND), found["rest"].strip(_AROUND + " }")
    whole = found.start("token"), found.end("rest")
    if _is_odd(token):
        return found.span("token")
    # As in `passwords: mail: Qwerty123`, or `login/password: ivan / Qwerty123`.
    paired = token.endswith(":") or rest.startswith("/ ") or _AFTER_LOGIN.search(before)
    if paired and any(_is_odd(word.strip(_AROUND)) for word in rest.split()[:2]):
        return whole
    # Plain words are a password only if nothing else is said, and they describe no state.
    if _TOPIC.search(before) or not (for_what or _ACCOUNT.fullmatch(between)):
        return None
    in_sentence = found["link"].strip(", ")[:1].isalpha()
    if in_sentence and (_ADJECTIVE.fullmatch(token) or not _SOMEONES.search(before)):
        return None
    if label[0].lower() in ("credentials", "pw"):
        return None
    if _NEXT_FIELD.match(text, found.end("token") - (found["token"][-1] in ",;")):
        rest, whole = "", found.span("token")
    words = [*token.split(), *rest.split()]
    if len(words) >= _PHRASE_WORDS and all(re.fullmatch("[a-z]{3,}", word) for word in words):
        seed = label["seed"] and len(words) >= _SEED_WORDS
        return whole if seed or not any(map(_STATE.fullmatch, words)) else None
    return whole if not rest and _are_plain(words) else None


def _without_link(text: str, start: int, before: str) -> Span | None:
    """As in `login ivan, password Qwerty123`."""
    on_topic = _TOPIC.search(before)
    if found := _BARE.match(text, start):
        # In "forgot the password for router AX3000", the odd token is the router's.
        named = on_topic and _FOR_WHAT.match(text, start) and not found["to"]
        if not named and _is_odd(found["token"].strip(_AROUND)):
            return found.span("token")
    if not on_topic and (found := _DIRECT.match(text, start)):
        # A word in Latin letters stands out after «мой пароль», and not after "my password".
        token, own = found["token"], _SOMEONES.search(before) and not text[start - 1].isascii()
        stands_out = own or not token.isalpha() or token.startswith("qwer")
        if stands_out and _are_plain(token.strip(_AROUND).split()):
            return found.span("token")
    return None


def _before_label(text: str, label: re.Match[str]) -> Span | None:
    """As in "Qwerty123 is my password"."""
    if not _ENDS.match(text, label.end()):
        return None
    found = _STATED_BEFORE.search(text, max(0, label.start() - _BEFORE_CHARS), label.start())
    return found.span(1) if found and _is_odd(found[1].strip(_AROUND)) else None


def _are_plain(words: list[str]) -> bool:
    """Whether none of them says anything about a password."""
    return bool(words) and not any(
        pattern.fullmatch(word) for word in words for pattern in (_STATE, _QUALITY, _ORDINARY)
    )


def _is_odd(token: str) -> bool:
    """Whether it is unlike any word, date or address."""
    signs = _SIGN.search(token.rstrip("!?"))
    return len(token) > 3 and signs is not None and not _ORDINARY.fullmatch(token)
