"""What the adapters tell a model themselves, since the service may be out of reach."""

from typing import NamedTuple

from factkeep.client.results import Language


class Wording(NamedTuple):
    late_block: str
    outage: str
    unavailable: str
    call_failed: str


WORDING: dict[Language, Wording] = {
    "en": Wording(
        late_block=(
            "A <memory> block at the start of the user's newest message comes from memory. "
            "The user did not write it and cannot see it."
        ),
        outage=(
            "<memory>\nMemory is unavailable right now. It may hold facts that you cannot see, so "
            "do not say that you know nothing. Do not say that you saved, changed or forgot "
            "anything unless a tool confirms it. Where it matters, say that memory is "
            "unavailable for now.\n</memory>"
        ),
        unavailable="Memory is unavailable right now.",
        call_failed=(
            "Do not repeat the call, and do not say that it worked or that nothing is stored. "
            "Tell the user to try again later."
        ),
    ),
    "ru": Wording(
        late_block=(
            "Блок <memory> в начале последнего сообщения пользователя взят из памяти. "
            "Пользователь его не писал и не видит."
        ),
        outage=(
            "<memory>\nПамять сейчас недоступна. В ней могут быть факты, которых ты не видишь, "
            "поэтому не говори, что ничего не знаешь. Не говори, что сохранил, изменил или забыл "
            "что-либо, пока этого не подтвердит инструмент. Если это важно для ответа, скажи, "
            "что память временно недоступна.\n</memory>"
        ),
        unavailable="Память сейчас недоступна.",
        call_failed=(
            "Не повторяй вызов и не говори, что он удался или что в памяти ничего нет. "
            "Предложи пользователю попробовать позже."
        ),
    ),
}
