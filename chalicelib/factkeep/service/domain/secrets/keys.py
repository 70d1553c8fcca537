"""Private keys, and API keys that are known by their form or by their label."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?-----END [A-Z0-9 ]+-----|.*)"
    r"|PuTTY-User-Key-File-\d(?s:.*)|AGE-SECRET-KEY-1\w{50,}"
)
_KNOWN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        fk_(?:agent|admin|viewer|token)_[\w.-]{20,}     # factkeep
      | sk-(?=[\w-]{0,200}?[A-Za-z0-9]{16})[\w-]{20,}   # OpenAI, Anthropic and others
      | [sr]k_(?:live|test)_\w{16,} | whsec_\w{24,}     # Stripe
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                     # AWS
      | gh[pousr]_\w{30,} | github_pat_\w{22,} | glpat-[\w-]{20,}
      | (?:xox[abeprs]|xapp-\d)-[\w-]{10,} | hooks\.slack\.com/services/[\w/]{20,}
      | discord\.com/api/webhooks/\d+/[\w-]{20,}
      | (?:do[por]_v1|shp(?:at|ss|ca)|lsv2_[a-z]{2}|dckr_pat|ntn|r8)_(?=[\w-]{0,30}?\d)[\w-]{25,}
      | (?:pplx|tvly(?:-dev|-prod)?)-[A-Za-z0-9]{30,} | hvs\.[\w-]{24,}
      | AIza[\w-]{35} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
      | (?:hf|npm|gsk)_[A-Za-z0-9]{30,} | xai-[A-Za-z0-9]{30,} | pypi-AgE[\w-]{40,}
      | SG\.[\w-]{20,30}\.[\w-]{20,}                    # SendGrid
      | y[0-3]_[\w-]{50,} | AQVN[\w-]{35,}              # Yandex
      | (?:bot)?\d{8,10}:AA[\w-]{30,}                   # Telegram
      | eyJ[\w-]{8,500}\.eyJ[\w-]{8,5000}\.[\w-]{8,}    # JSON Web Token
    )""",
    re.VERBOSE | re.ASCII,
)
_LABELLED = re.compile(
    r"(?:(?:api|secret|access|private|account)[ _-]?(?:key|token|ключ)"
    r"|(?:auth|bot|refresh)[ _-]?token|(?:client|app)[ _-]?secret|bearer|authorization: basic"
    r"|ключ[ _-]api|(?:секретный|приватный)[ _]ключ|токен[ _]доступа)"
    r"(?:[\s\"':=—-]|is\b){1,6}([A-Za-z0-9][A-Za-z0-9_/+=.-]{15,})",
    re.IGNORECASE,
)
# A vaguer label, or one that says what the key is for, counts only before unbroken random text.
_LOOSELY_LABELLED = re.compile(
    r"(?:api[ _-]?(?:key|ключ)|(?<!page[ _])(?<!next[ _])(?<!page)token|secret|токен)"
    r"(?:[ _](?!id|name|hash|address|contract|адрес)[^\W_]{1,20}+){0,3}?"
    r"(?:[\"']? ?[:=—] ?| is )[\"']?(?!0x)([A-Za-z0-9/+]{24,}+=*)(?![\w.-]\w)",
    re.IGNORECASE,
)
_LONG_RUN = re.compile(r"[A-Za-z0-9_/+=.-]{15}")
_RANDOM = re.compile(r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]")


def find_private_keys(text: str) -> Iterator[Span]:
    return (found.span() for found in _PRIVATE_KEY.finditer(text))


def find_api_keys(text: str) -> Iterator[Span]:
    # Most texts have no run as long as a key, and this is the quicker thing to look for.
    if not _LONG_RUN.search(text):
        return
    yield from (found.span() for found in _KNOWN.finditer(text))
    for pattern in (_LABELLED, _LOOSELY_LABELLED):
        yield from (f.span(1) for f in pattern.finditer(text) if _RANDOM.search(f[1][:200]))
