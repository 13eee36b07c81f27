"""Ranks passages by meaning and words. A user has few enough of them to compare each with the query."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from asusual.core.documents import Passage
from asusual.memory.episodes.event_text import index_terms, query_terms
from asusual.memory.recall.hybrid_search import LEXICAL_WEIGHT, MIN_TERM_COVERAGE, term_coverage
from asusual.tools.embedder import Embedder, Vectors

# A paragraph on the subject of a short query comes at least this near to it; unrelated ones stay around 0.1.
MIN_PASSAGE_COSINE = 0.28


class PassageSearch:
    def __init__(self, passages: Sequence[Passage], vectors: Vectors, embedder: Embedder) -> None:
        self._passages = passages
        self._vectors = vectors
        self._embedder = embedder
        self._terms = [frozenset(index_terms(f"{each.title} {each.text}")) for each in passages]
        self._counts = Counter(term for terms in self._terms for term in terms)

    def search(self, text: str, k: int) -> list[tuple[float, Passage]]:
        total = len(self._passages)
        weights = {term: math.log(2 + total / (self._counts[term] or 1)) for term in query_terms(text)}
        shares = np.array([term_coverage(weights, terms) for terms in self._terms])
        is_readable = self._embedder.supports_script_of(text)
        cosines = self._vectors @ self._embedder.embed([text])[0] if is_readable else np.zeros(total)
        related = np.flatnonzero((cosines >= MIN_PASSAGE_COSINE) | (shares >= MIN_TERM_COVERAGE))
        scores = cosines + LEXICAL_WEIGHT * shares
        best = related[np.argsort(-scores[related], kind="stable")[:k]]
        return [(float(scores[at]), self._passages[at]) for at in best]
