"""Ranks passages by semantic and lexical similarity. A user has few enough that no index is needed."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from asusual.core.documents import Passage
from asusual.memory.episodes.event_text import index_terms, query_terms
from asusual.memory.recall.hybrid_search import LEXICAL_WEIGHT, MIN_TERM_COVERAGE, term_coverage
from asusual.tools.embedder import Embedder, Vectors

# A paragraph on the subject of a short query reaches this cosine, while unrelated ones stay around 0.1.
MIN_PASSAGE_COSINE = 0.28


class PassageSearch:
    def __init__(self, passages: Sequence[Passage], vectors: Vectors, embedder: Embedder) -> None:
        self._passages = passages
        self._vectors = vectors
        self._embedder = embedder
        self._terms = [frozenset(index_terms(f"{passage.title} {passage.text}")) for passage in passages]
        self._passages_per_term = Counter(term for terms in self._terms for term in terms)

    def search(self, text: str, k: int) -> list[tuple[float, Passage]]:
        """Returns up to `k` related passages with their scores, best first. Rare terms weigh more."""
        total = len(self._passages)
        weights = {term: math.log(2 + total / (self._passages_per_term[term] or 1)) for term in query_terms(text)}
        coverages = np.array([term_coverage(weights, terms) for terms in self._terms])
        can_embed = self._embedder.supports_script_of(text)
        cosines = self._vectors @ self._embedder.embed([text])[0] if can_embed else np.zeros(total)
        related = np.flatnonzero((cosines >= MIN_PASSAGE_COSINE) | (coverages >= MIN_TERM_COVERAGE))
        scores = cosines + LEXICAL_WEIGHT * coverages
        best = related[np.argsort(-scores[related], kind="stable")[:k]]
        return [(float(scores[index]), self._passages[index]) for index in best]
