"""Asks a model for the research profile, a few documents at a time, and keeps what their text confirms."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import BaseModel, Field

from asusual.core.documents import DIMENSIONS, Dimension, Passage
from asusual.core.meter import notice
from asusual.core.quotes import find_quote
from asusual.memory.documents.excerpts import choose_excerpts
from asusual.memory.documents.library import Documents
from asusual.memory.documents.passages import cleaned
from asusual.memory.documents.records import (
    LONGEST_ENTRY,
    StoredInference,
    StoredQuote,
    content_id,
    delete_inference,
    save_document,
    save_inference,
    stored_inferences,
)
from asusual.memory.ledger.records import Records
from asusual.memory.model_calls import ModelCall
from asusual.tools.chat.prompting import clip, instructions, joined, section, within
from asusual.tools.embedder import Embedder

DOCUMENTS_A_CALL, ENTRIES_A_DIMENSION = 5, 5
# Later documents may add entries up to this many. Those that the user has changed are kept beyond it.
MOST_IN_A_DIMENSION = 8
MOST_QUOTES = 8
# A few words are found in any text, and show nothing.
SHORTEST_QUOTE = 20
# The cosine from which two entries are taken for one claim in other words. Most rewordings reach it, and about one
# in a hundred pairs of different claims on one subject.
REWORDED = 0.45
# A prompt holds this many times `page_chars` of excerpts: by default about 8,000 tokens, or two pages of each paper.
PAGES_A_PROMPT = 2
# The existing entries take at most this share of the room that the excerpts have.
PROFILE_SHARE = 0.3
REPLY_TOKENS = 2500
# The model is shown this much of an entry's id.
ID_SHOWN = 8


class ProposedEntry(BaseModel):
    dimension: Dimension
    text: str = Field(max_length=LONGEST_ENTRY)
    same_as: str | None = Field(default=None, max_length=ID_SHOWN)
    quotes: list[str] = Field(max_length=4)


class ResearchProfile(BaseModel):
    entries: list[ProposedEntry] = Field(max_length=ENTRIES_A_DIMENSION * len(DIMENSIONS))


class ProfileInference:
    def __init__(self, documents: Documents, records: Records, embedder: Embedder, page_chars: int) -> None:
        self._documents = documents
        self._records = records
        self._embedder = embedder
        self._room = PAGES_A_PROMPT * page_chars

    def calls(self) -> Iterator[ModelCall[ResearchProfile]]:
        """For the documents that no model has read yet, in batches of about equal size."""
        unread = [passages for each in self._documents.unprofiled() if (passages := self._documents.passages(each.id))]
        system, count = instructions(__file__, "inference.md"), math.ceil(len(unread) / DOCUMENTS_A_CALL)
        for batch in (unread[start::count] for start in range(count)):
            write, keep = partial(self._prompt, batch), partial(self._keep, batch)
            yield ModelCall("documents", len(batch), system, write(1), ResearchProfile, REPLY_TOKENS, keep, write)

    def _prompt(self, batch: Sequence[Sequence[Passage]], share: float) -> str:
        room = int(self._room * share)
        entries = sorted(stored_inferences(self._records), key=lambda entry: not entry.edit.deleted)
        lines = within(map(_entry_line, entries), room * PROFILE_SHARE)
        rejected = sum(entry.edit.deleted for entry in entries)
        documents = (
            section(
                f"Document {number}, {json.dumps(excerpts[0].title, ensure_ascii=False)}", map(_excerpt_line, excerpts)
            )
            for number, excerpts in enumerate(choose_excerpts(batch, room), 1)
        )
        return joined(
            section("Entries that the person has rejected", lines[:rejected]),
            section("The profile so far", lines[rejected:]),
            *documents,
        )

    def _keep(self, batch: Sequence[Sequence[Passage]], reply: ResearchProfile) -> None:
        passages = [passage for each in batch for passage in each]
        entries = {entry.id[:ID_SHOWN]: entry for entry in stored_inferences(self._records)}
        unconfirmed = 0
        for proposed in reply.entries:
            text = " ".join(cleaned(proposed.text).split())
            quotes = [quote for quoted in proposed.quotes if (quote := _confirmed(quoted, passages))]
            id = content_id(text.casefold())
            if not quotes:
                unconfirmed += 1
            elif same := entries.get(proposed.same_as or "") or entries.get(id[:ID_SHOWN]):
                same.quotes = _merged(same.quotes, quotes)
            elif text and not self._rewords_a_changed_entry(text, list(entries.values())):
                entry = StoredInference(id=id, dimension=proposed.dimension, text=text, quotes=_merged([], quotes))
                entries[id[:ID_SHOWN]] = entry
        kept = _best(list(entries.values()))
        for entry in kept:
            save_inference(self._records, entries.pop(entry.id[:ID_SHOWN]))
        for entry in entries.values():
            delete_inference(self._records, entry.id)
        # A model that is too weak for the job must not use up the documents.
        if unconfirmed == len(reply.entries) and (unconfirmed or not kept):
            notice("The model gave no entry with a real quote, so the documents are left for a later try.")
            return
        if unconfirmed:
            notice(f"Profile entries dropped because their quotes are not in the documents: {unconfirmed}.")
        for document in self._documents.unprofiled():
            if any(each[0].document_id == document.id for each in batch):
                save_document(self._records, document.model_copy(update={"profiled": True}))

    def _rewords_a_changed_entry(self, text: str, entries: Sequence[StoredInference]) -> bool:
        """A model may ignore `same_as`, which must not undo the user's deleting, switching off or correcting."""
        changed = [entry.text for entry in entries if entry.is_edited]
        if not changed or not self._embedder.can_read(text):
            return False
        return bool((self._embedder.embed(changed) @ self._embedder.embed([text])[0]).max() >= REWORDED)


def _entry_line(entry: StoredInference) -> str:
    return f"{entry.id[:ID_SHOWN]} ({entry.dimension}) {clip(entry.current_text, LONGEST_ENTRY)}"


def _excerpt_line(passage: Passage) -> str:
    return f"- {f'[{passage.where}] ' if passage.where else ''}{' '.join(passage.text.split())}"


def _confirmed(quoted: str, passages: Sequence[Passage]) -> StoredQuote | None:
    for passage in passages:
        if (found := find_quote(quoted, passage.text)) and len(found) >= SHORTEST_QUOTE:
            return StoredQuote(text=found, passage_id=passage.id)
    return None


def _merged(old: Sequence[StoredQuote], new: Sequence[StoredQuote]) -> list[StoredQuote]:
    """Without repeats. If there are too many, every document keeps its first."""
    quotes = list({(quote.passage_id, quote.text): quote for quote in (*old, *new)}.values())
    firsts = list({quote.document_id: quote for quote in reversed(quotes)}.values())
    others = [quote for quote in quotes if quote not in firsts][: max(MOST_QUOTES - len(firsts), 0)]
    return [quote for quote in quotes if quote in firsts or quote in others]


def _best(entries: Sequence[StoredInference]) -> list[StoredInference]:
    """In a full dimension, an entry gives way only to one that more documents support."""
    kept = [entry for entry in entries if entry.is_edited]
    for dimension in DIMENSIONS:
        own = [entry for entry in entries if entry.dimension == dimension and not entry.is_edited]
        kept += sorted(own, key=lambda entry: -len(entry.document_ids))[:MOST_IN_A_DIMENSION]
    return kept
