"""Ids that a caller's bug produces. Everyone behind that caller would share one memory."""

import re

_NULL = re.compile(
    r"(?i:undefined|null|none|<nil>|\(null\)|<no value>)|nil|nan|NaN"
    # After a prefix, as in `tg:undefined`. `dev_null` may be a real name.
    r"|.*(?:[-_:/ ](?:undefined|None)|:null|\[object \w+\].*)"
)
# The names hold no digits, which lets a GUID in braces and a Matrix id pass.
_TEMPLATE = re.compile(
    r"\{\{.*\}\}|[$#]\{.*\}|<%.*%>|\{[A-Za-z_.]*\}|\{\d\}|%\(\w+\)s|^%[sd]$"
    r"|^(?:\$[A-Z_]+|\$[a-z_]+[iI]d|%[A-Za-z_]+%|<[A-Za-z_ -]+>)$"
)
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"


def is_blank(text: str) -> bool:
    return not "".join(text.split()).strip(_INVISIBLE)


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
