"""Matching by meaning, for when the user and the site have different words for one thing."""

from asusual.nodes.checks.labels import bare
from asusual.nodes.checks.offers import Offer
from asusual.tools.embedder import Embedder

SYNONYM = 0.66
"""Other words for the same goods score above this, and neighbouring kinds of goods below."""
MAX_LABELS = 150
"""Half a second of embedding."""


class Meaning:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder

    def nearest(self, text: str, offers: list[Offer]) -> Offer | None:
        """The offer whose label is another way of saying the text."""
        labelled = [offer for offer in offers if offer.label][:MAX_LABELS]
        if self._embedder is None or not labelled:
            return None
        vectors = self._embedder.embed([text, *(bare(offer.label) for offer in labelled)])
        scores = vectors[1:] @ vectors[0]
        return labelled[int(scores.argmax())] if scores.max() >= SYNONYM else None
