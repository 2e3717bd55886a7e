"""A decoder turns a graph, and its nodes' embeddings, into the scores of pairs."""

from evenhand.graphs.decoders.base import Decoder, Dot

__all__ = ["Decoder", "Dot"]
