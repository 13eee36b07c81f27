"""Merges the documents that match a request into the episodes recalled for it."""

from collections.abc import Sequence

from asusual.core.history import Episode
from asusual.memory.documents.store import DocumentStore

MAX_PASSAGES_PER_DOCUMENT = 3
# High enough that one long document's passages do not crowd out all other documents.
MAX_PASSAGES_COMPARED = 200


def merge_matching_documents(
    episodes: Sequence[Episode], documents: DocumentStore, request: str, k: int
) -> list[Episode]:
    """Returns the episodes with each matching document inserted as an episode, up to `k` in all."""
    if not (scored := documents.search_with_scores(request, MAX_PASSAGES_COMPARED)):
        return list(episodes)
    merged = list(episodes)
    for document in documents.list():
        matches = [(score, passage) for score, passage in scored if passage.document_id == document.id]
        if not matches:
            continue
        best_score, _ = matches[0]
        episode = Episode(
            id=document.id,
            title=document.title,
            start=document.added,
            end=document.added,
            score=best_score,
            passages=[passage for _, passage in matches[:MAX_PASSAGES_PER_DOCUMENT]],
        )
        merged.insert(_insertion_index(merged, best_score), episode)
    return merged[:k]


def _insertion_index(episodes: Sequence[Episode], score: float) -> int:
    """Returns the position after the last episode that fits the request and scores at least as well."""
    index = 0
    for position, episode in enumerate(episodes, 1):
        if episode.fits and episode.in_time and episode.score >= score:
            index = position
    return index
