"""Words of a query that only say whose facts are wanted."""

import re

from factkeep.service.search.text import terms

_RUSSIAN = "клиент(?:к(?:а|и|е|у|ой))?|пользовател|покупател|заказчик|абонент|юзер"
_ENGLISH = "customer|user|client"
# Singular only: "customers" are a subject, as in a shop's rules.
_OWNER = re.compile(
    rf"(?<![\w@./-])(?:(?:(?:наш|мо|эт)(?:его|ему|ого|ому|от|й|я|а)? )?"
    rf"(?:{_RUSSIAN})(?P<case>ь|а|я|у|ю|е|ом|ем)?"
    rf"|(?P<the>(?:the|this|our|my) )?(?:{_ENGLISH})(?P<owns>['’]s)?)(?![\w@/-])",
    re.IGNORECASE,
)
_ME = {"а": "меня", "я": "меня", "у": "мне", "ю": "мне", "е": "мне", "ом": "мной", "ем": "мной"}


def in_first_person(query: str) -> str:
    """The query as the owner would ask it, which is how private keys are embedded: `my city`.

    To the model, "customer" is a subject, and draws every question toward plans and payments.
    """
    return _OWNER.sub(_pronoun, query) if terms(_OWNER.sub("", query)) else query


def owner_terms(query: str) -> set[str]:
    return {term for found in _OWNER.finditer(query) for term in terms(found[0])}


def _pronoun(found: re.Match[str]) -> str:
    if found[0][0].isascii():
        return "I" if found["the"] and not found["owns"] else "my"
    return _ME.get((found["case"] or "").lower(), "я")
