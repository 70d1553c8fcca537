"""Greetings, thanks and nods. Each matches its like in every past conversation, to no purpose.

The model cannot tell them apart: to it, «спс» is less of a greeting than «привет, где мой заказ».
"""

import re

from factkeep.service.search.text import FILLER_WORDS, words

# Small talk by themselves, and dropped from any query.
_PLEASANTRY = re.compile(
    r"""привет(?:ик|ики|ствую)?|прив|здравствуй(?:те)?|здраст?ь?т?[еи]|здоров[оа]|салют|хай
    |спасиб\w*|пасиб\w*|спс|благодар[юи]\w*|пожалуйста|плиз|плз|извини(?:те)?|прости(?:те)?|сор+[ия]н?
    |ок|окей|оке|ага|угу|ладно|ладненько|ясно|ясненько|понятно|понятненько|а?(?:ха)+х?|ого|ой|ну
    |hi+|hello|hey+|hiya|howdy|thanks?|thx|ty|ta|cheers|please|pl[sz]|sorry|bye|goodbye
    |ok|okay|k|yes|yeah|yep|yup|nope|lol|a?(?:ha)+h?|wow|oh|hm+""",
    re.VERBOSE,
)
# Small talk only where the message has nothing else: "good morning", but not "morning flight".
_AMONG_PLEASANTRIES = re.compile(
    r"""добр(?:ый|ое|ого|ой)|день|дня|утро|утра|вечер|вечера|ночи|спокойной|хорош(?:о|его|ей)|всего
    |да|нет|не|неа|пока|свидания|встречи|связи|удачи|взаимно|тоже|дела|делишки|вам|вас|тебе|тебя|все
    |большое|огромное|очень|помощь|помогли|выручили|отлично|супер|класс|круто|норм|нормально
    |понял|поняла|принято|договорились|конечно|секунду|минуту|минутку|щас|еще|раз|снова|опять
    |good|morning|afternoon|evening|night|day|nice|great|cool|fine|perfect|awesome|lovely|alright
    |no|sure|got|see|later|soon|take|care|so|very|much|many|lot|again|too|all|help|welcome|sounds
    |one|sec|second|moment|up|doing|going|today|now|m|re""",
    re.VERBOSE,
)
_OPENS_A_QUESTION = frozenset({"who", "where", "when", "which", "кто", "где", "когда", "сколько"})


def is_small_talk(text: str) -> bool:
    found = [word for word in words(text) if word not in FILLER_WORDS or word in _OPENS_A_QUESTION]
    return all(is_pleasantry(word) or _AMONG_PLEASANTRIES.fullmatch(word) for word in found)


def is_pleasantry(word: str) -> bool:
    return _PLEASANTRY.fullmatch(word) is not None
