"""Large collections for the search benchmarks, made without hours of embedding.

The model reads a few hundred sentences. Each fact is one of them with an order number, and gets
that sentence's vectors with a little noise. Queries are always embedded for real.
"""

import random
from functools import cache

import numpy as np

from benchmarks.harness import ADMIN_KEY, fill
from factkeep.service.bootstrap import Service
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.identity import Agent, AgentCaller
from factkeep.service.domain.values import make_value
from factkeep.service.search.meaning import embed_passage, pack_vector, unpack_vectors
from factkeep.service.search.model.embedder import Embedder, unit
from factkeep.service.search.model.preparation import prepare
from factkeep.service.search.text import Passage
from factkeep.service.settings import Settings
from factkeep.service.storage.addresses import spaces_of
from factkeep.service.storage.vectors import Made, VectorStore

SENTENCES = 500
PARTS = (
    (
        "The customer|Our supplier|The warehouse|A courier|The accountant|Her manager",
        "returned|ordered|complained about|paid for|cancelled|asked to repair|recommended",
        "a red kettle|two laptops|the annual plan|winter tyres|a garden table|the blue sofa",
        "last Monday|before the holidays|after a long call|in the Kazan office|by email",
    ),
    (
        "Клиент|Поставщик|Курьер|Бухгалтер|Новый сотрудник|Руководитель отдела",
        "вернул|заказал|оплатил|отменил|попросил починить|посоветовал|потерял",
        "красный чайник|два ноутбука|годовую подписку|зимние шины|садовый стол|синий диван",
        "в понедельник|перед праздниками|после долгого разговора|в казанском офисе|по почте",
    ),
)
QUERIES = (
    "who sent back a kitchen appliance",
    "кто платил за подписку на год",
    "what happened with the furniture in Kazan",
    "какие заказы отменили перед праздниками",
    "did anyone complain about the computers",
    "что курьер потерял на этой неделе",
)


@cache
def _sentences():
    embedder, chance = Embedder(prepare()), random.Random(1)
    texts = [
        " ".join(chance.choice(part.split("|")) for part in PARTS[n % 2]) for n in range(SENTENCES)
    ]
    return [(t, *embed_passage(embedder, Passage(f"note: {t} (100000)", 0))) for t in texts]


def corpus(count):
    """Each fact's key, text, vector and packed vectors."""
    noise = np.random.default_rng(1)
    for n in range(count):
        text, vector, words = _sentences()[n % SENTENCES]
        levels = unpack_vectors(np.frombuffer(vector, np.uint8))
        vector = unit(levels + noise.normal(0, 0.3, len(levels)).astype("f"))
        yield f"note_{n}", f"{text} ({100_000 + n * 7})", vector, (pack_vector(vector), words)


def caller_of(service):
    """An agent that reads all four scopes."""
    scopes = dict.fromkeys(("thread", "user", "project", "organization"), "write")
    project = service.directory.projects.get("default").record
    return AgentCaller(project, Agent("bot", "bot", True, scopes), "ivan", "chat")


def indexed_service(folder, facts, scope):
    service = Service(Settings(data=folder))
    service.credentials.set_up(ADMIN_KEY)
    user = "ivan" if scope == "user" else None
    fill(service, (Fact(scope=scope, user=user, key=f[0], value=make_value(f[1])) for f in facts))
    [space] = spaces_of(caller_of(service), [scope])
    packed = {key: [vectors] for key, _, _, vectors in facts}
    made = [Made(s, packed[s.fact.key], True, None) for s in service.facts.scan(space)]
    VectorStore(service.table).put(made, service.model.get().id)
    while not service.maintenance.run(60):
        pass
    return service
