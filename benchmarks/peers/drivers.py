"""Runs in a peer's own environment, and answers pickled calls on standard input."""

import os
import pickle
import sqlite3
import sys
import time
import warnings
from pathlib import Path

from factkeep.service.search.model.embedder import Embedder


class Model:
    """factkeep's embedder, which `fill` spares by handing it the vectors."""

    def __init__(self, folder):
        self.embedder = Embedder(folder)
        self.known = {}

    def embed(self, text, memory_action=None):
        vector = self.known.get(text)
        return (self.embedder.embed(text) if vector is None else vector).tolist()

    def embed_batch(self, texts, memory_action=None):
        return [self.embed(text) for text in texts]


class Mem0:
    """`infer=False` on local Qdrant, with BM25 and spaCy on."""

    def __init__(self, folder, model):
        from fastembed import SparseTextEmbedding
        from mem0 import Memory
        from spacy.lang.en.stop_words import STOP_WORDS

        unused = {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}
        store = {"path": str(folder / "qdrant"), "embedding_model_dims": model.embedder.width}
        self.memory = Memory.from_config(
            {
                "llm": {"provider": "openai", "config": unused},
                "embedder": {"provider": "openai", "config": unused},
                "vector_store": {"provider": "qdrant", "config": store | {"on_disk": True}},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self.memory.embedding_model = self.model = model
        # The BM25 "model" is only a list of stop words.
        (folder / "english.txt").write_text("\n".join(sorted(STOP_WORDS)))
        self.memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=str(folder)
        )
        self.ids = {}

    def save(self, user, key, text):
        reply = self.memory.add(text, user_id=user, metadata={"key": key}, infer=False)
        self.ids[user, key] = reply["results"][0]["id"]

    def fill(self, user, facts):
        self.model.known = {text: vector for _, text, vector in facts}
        for key, text, _ in facts:
            self.save(user, key, text)
        self.model.known = {}

    def get(self, user, key):
        return self.memory.get(self.ids[user, key])["memory"]

    def list(self, user, limit):
        return self._keys(self.memory.get_all(filters={"user_id": user}, top_k=limit))

    def search(self, user, query, limit):
        return self._keys(self.memory.search(query, filters={"user_id": user}, top_k=limit))

    def _keys(self, reply):
        return [found["metadata"]["key"] for found in reply["results"]]


class SqliteStore:
    def __init__(self, folder, model):
        from langgraph.store.sqlite import SqliteStore

        self.model = model
        index = {"dims": model.embedder.width, "embed": model.embed_batch, "text_fields": ["text"]}
        db = sqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        self.store = SqliteStore(db, index=index)
        self.store.setup()

    def save(self, user, key, text):
        self.store.put(("memories", user), key, {"text": text})

    def fill(self, user, facts):
        from langgraph.store.base import PutOp

        self.model.known = {text: vector for _, text, vector in facts}
        self.store.batch([PutOp(("memories", user), key, {"text": text}) for key, text, _ in facts])
        self.model.known = {}

    def get(self, user, key):
        return self.store.get(("memories", user), key).value["text"]

    def list(self, user, limit):
        return [item.key for item in self.store.search(("memories", user), limit=limit)]

    def search(self, user, query, limit):
        found = self.store.search(("memories", user), query=query, limit=limit)
        return [item.key for item in found]


def main():
    name, folder, model = sys.argv[1:]
    # Whatever a library prints must not get into the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    driver = {"mem0": Mem0, "SqliteStore": SqliteStore}[name](Path(folder), Model(Path(model)))
    while sys.stdin.buffer.peek(1):
        operation, arguments = pickle.load(sys.stdin.buffer)
        began = time.perf_counter()
        result = getattr(driver, operation)(*arguments)
        pickle.dump((result, time.perf_counter() - began), replies)
        replies.flush()


if __name__ == "__main__":
    main()
