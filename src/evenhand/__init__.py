"""Remove bias from embeddings, link predictors and fact verifiers, and measure the cost."""

from evenhand.errors import InputError
from evenhand.exports import load

__all__ = ["InputError", "load"]
