"""Ids that a caller's bug produces. Everyone behind that caller would share one memory."""

import re
from unicodedata import category

_NULL = re.compile(
    r"(?i:undefined|null|none|nullptr|[(<\[](?:nil|null|none)[)>\]]|<no value>)|nil|nan|NaN"
    r"|Optional\.empty|%!s\(.*\)"
    # After a prefix, as in `tg:undefined`. `dev_null` may be a real name.
    r"|.*(?:[-_:/ |#](?:undefined|None)|[:|#]null|\[object \w+\].*)"
    r"|(?i:(?:user|customer|client|thread|chat|session|conversation|tg|id|null)[-_/ ])+null"
)
# The names hold no digits, which lets a GUID in braces and a Matrix id pass.
_NAME = r"(?:[^\W\d]|[ .-])"
_TEMPLATE = re.compile(
    rf"\{{\{{.*\}}\}}|[$#]\{{.*\}}|<%.*%>|\{{%.*%\}}|\{{(?:{_NAME}*|\d)\}}|%\(\w+\)s|\$\({_NAME}+\)"
    rf"|^(?:%[sd]|\$[A-Z_]+|\$[A-Za-z_.]+[iI][dD]|%[A-Za-z_]+%|<{_NAME}+>|\[\[{_NAME}+\]\])$"
)
# Controls, formatting and accents show nothing by themselves. Nor do these letters and signs.
_UNSEEN_KINDS = ("Cc", "Cf", "Mn")
_UNSEEN = "\u115f\u1160\u2800\u3164\uffa0"


def is_blank(text: str) -> bool:
    return all(c.isspace() or c in _UNSEEN or category(c) in _UNSEEN_KINDS for c in text)


def check_real_id(text: str) -> str:
    """Raises ValueError, in words that follow the id's name."""
    bare = text.strip().strip("\"'")
    if is_blank(bare):
        raise ValueError("is blank")
    if _NULL.fullmatch(bare):
        raise ValueError(f"is {text[:60]!r}, which is how a program prints a missing value")
    if _TEMPLATE.search(bare):
        raise ValueError(f"is {text[:60]!r}, a template that was not filled in")
    return text
