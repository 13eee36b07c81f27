"""Puts the documents that match a request among the episodes that it recalls."""

from collections.abc import Sequence

from asusual.core.history import Episode
from asusual.memory.documents.store import DocumentStore

MAX_PASSAGES_PER_DOCUMENT = 3
# Enough that one long document does not crowd out the others.
MAX_PASSAGES_COMPARED = 200


def merge_matching_documents(
    episodes: Sequence[Episode], documents: DocumentStore, request: str, k: int
) -> list[Episode]:
    """A document comes after the episodes that fit the request better, and before those that do not fit."""
    if not (scored := documents.search_with_scores(request, MAX_PASSAGES_COMPARED)):
        return list(episodes)
    merged = list(episodes)
    for document in documents.list():
        if own := [(score, passage) for score, passage in scored if passage.document_id == document.id]:
            score, passages = own[0][0], [passage for _, passage in own[:MAX_PASSAGES_PER_DOCUMENT]]
            better = (at for at, it in enumerate(merged, 1) if it.fits and it.in_time and it.score >= score)
            added = document.added
            found = Episode(
                id=document.id, title=document.title, start=added, end=added, score=score, passages=passages
            )
            merged.insert(max(better, default=0), found)
    return merged[:k]
