"""Fetches and converts the embedding model, once per machine."""

from chalicelib.search.model import ModelError
from factkeep.model.preparation import prepare

__all__ = ["ModelError", "prepare"]
