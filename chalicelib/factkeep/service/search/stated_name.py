"""Whether a fact gives the user's name in its value, as facts moved from other stores do.

Their keys say little: mem0 has only sentences, and LangGraph a whole profile under one key.
"""

import re

from factkeep.service.domain.facts import Fact

_SHORT_BYTES = 1_000
_SENTENCE = re.compile(
    r"\"(?:(?:the )?(?:(?:user|customer|client)['’]s |my |his |her |their )?"
    r"(?:first |full |preferred )?name(?: is|:)"
    r"|(?:the )?(?:user|customer|client) is (?:named|called)"
    r"|(?:(?:меня|его|её|ее|пользователя|клиента) )?зовут"
    r"|имя(?: пользователя| клиента)?(?::| [—–-])) ",
    re.IGNORECASE,
)
_PROFILE_KEY = re.compile(r"profile|user|customer|профиль|клиент", re.IGNORECASE)
_NAME_FIELD = re.compile(r'"(?:(?:user|first|full|preferred)_?)?(?:name|имя)":"', re.IGNORECASE)


def states_name(fact: Fact) -> bool:
    if fact.scope != "user" or len(fact.value) > _SHORT_BYTES:
        return False
    text = str(fact.value, "utf-8")
    if text.startswith("{"):
        return bool(_PROFILE_KEY.search(fact.key) and _NAME_FIELD.search(text))
    return bool(_SENTENCE.match(text.replace("\xa0", " ")))
