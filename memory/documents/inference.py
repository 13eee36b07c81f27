"""Asks a model for the research profile, a few documents at a time, and keeps what their text confirms."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import BaseModel, Field

from asusual.core.documents import PROFILE_DIMENSIONS, Passage, ProfileDimension
from asusual.core.runs.usage import add_notice
from asusual.core.text.quotes import find_quote
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.memory.database.records import RecordTable
from asusual.memory.documents.excerpts import choose_excerpts
from asusual.memory.documents.passages import clean_document_text
from asusual.memory.documents.records import (
    MAX_INFERENCE_CHARS,
    StoredInference,
    StoredQuote,
    content_id,
    delete_inference,
    load_inferences,
    save_document,
    save_inference,
)
from asusual.memory.documents.store import DocumentStore
from asusual.memory.learning.model_calls import ModelCall
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt, take_lines_within
from asusual.tools.embedder import Embedder

DOCUMENTS_PER_CALL, ENTRIES_PER_DIMENSION = 5, 5
# Later documents may add entries up to this many. Those that the user has changed are kept beyond it.
MAX_STORED_PER_DIMENSION = 8
MAX_QUOTES_PER_ENTRY = 8
# A few words are found in any text, and show nothing.
MIN_QUOTE_CHARS = 20
# The cosine from which two entries are taken for one claim in other words. Most rewordings reach it, and about one
# in a hundred pairs of different claims on one subject.
MIN_PARAPHRASE_COSINE = 0.45
# A prompt holds this many times `page_chars` of excerpts: by default about 8,000 tokens, or two pages of each paper.
PAGES_PER_PROMPT = 2
# The existing entries take at most this share of the room that the excerpts have.
PROFILE_SHARE = 0.3
REPLY_TOKENS = 2500
# The model is shown this much of an entry's id.
SHORT_ID_CHARS = 8


class ProposedEntry(BaseModel):
    dimension: ProfileDimension
    text: str = Field(max_length=MAX_INFERENCE_CHARS)
    same_as: str | None = Field(default=None, max_length=SHORT_ID_CHARS)
    quotes: list[str] = Field(max_length=4)


class ResearchProfile(BaseModel):
    entries: list[ProposedEntry] = Field(max_length=ENTRIES_PER_DIMENSION * len(PROFILE_DIMENSIONS))


class ResearchProfiler:
    def __init__(self, documents: DocumentStore, records: RecordTable, embedder: Embedder, page_chars: int) -> None:
        self._documents = documents
        self._records = records
        self._embedder = embedder
        self._room = PAGES_PER_PROMPT * page_chars

    def calls(self) -> Iterator[ModelCall[ResearchProfile]]:
        """For the documents that no model has read yet, in batches of about equal size."""
        unread = [passages for each in self._documents.unprofiled() if (passages := self._documents.passages(each.id))]
        system, count = load_prompt(__file__, "inference.md"), math.ceil(len(unread) / DOCUMENTS_PER_CALL)
        for batch in (unread[start::count] for start in range(count)):
            write, keep = partial(self._prompt, batch), partial(self._keep, batch)
            yield ModelCall("documents", len(batch), system, write(1), ResearchProfile, REPLY_TOKENS, keep, write)

    def _prompt(self, batch: Sequence[Sequence[Passage]], share: float) -> str:
        room = int(self._room * share)
        entries = sorted(load_inferences(self._records), key=lambda entry: not entry.edit.deleted)
        lines = take_lines_within(map(_entry_line, entries), room * PROFILE_SHARE)
        rejected = sum(entry.edit.deleted for entry in entries)
        documents = (
            format_section(
                f"Document {number}, {json.dumps(excerpts[0].title, ensure_ascii=False)}", map(_excerpt_line, excerpts)
            )
            for number, excerpts in enumerate(choose_excerpts(batch, room), 1)
        )
        return join_lines(
            format_section("Entries that the person has rejected", lines[:rejected]),
            format_section("The profile so far", lines[rejected:]),
            *documents,
        )

    def _keep(self, batch: Sequence[Sequence[Passage]], reply: ResearchProfile) -> None:
        passages = [passage for each in batch for passage in each]
        entries = {entry.id[:SHORT_ID_CHARS]: entry for entry in load_inferences(self._records)}
        unconfirmed = 0
        for proposed in reply.entries:
            text = collapse_whitespace(clean_document_text(proposed.text))
            quotes = [quote for quoted in proposed.quotes if (quote := _locate_quote(quoted, passages))]
            id = content_id(text.casefold())
            if not quotes:
                unconfirmed += 1
            elif same := entries.get(proposed.same_as or "") or entries.get(id[:SHORT_ID_CHARS]):
                same.quotes = _merge_quotes(same.quotes, quotes)
            elif text and not self._rewords_a_changed_entry(text, list(entries.values())):
                entry = StoredInference(
                    id=id, dimension=proposed.dimension, text=text, quotes=_merge_quotes([], quotes)
                )
                entries[id[:SHORT_ID_CHARS]] = entry
        kept = _entries_to_keep(list(entries.values()))
        for entry in kept:
            save_inference(self._records, entries.pop(entry.id[:SHORT_ID_CHARS]))
        for entry in entries.values():
            delete_inference(self._records, entry.id)
        # A model that is too weak for the job must not use up the documents.
        if unconfirmed == len(reply.entries) and (unconfirmed or not kept):
            add_notice("The model gave no entry with a real quote, so the documents are left for a later try.")
            return
        if unconfirmed:
            add_notice(f"Profile entries dropped because their quotes are not in the documents: {unconfirmed}.")
        for document in self._documents.unprofiled():
            if any(each[0].document_id == document.id for each in batch):
                save_document(self._records, document.model_copy(update={"profiled": True}))

    def _rewords_a_changed_entry(self, text: str, entries: Sequence[StoredInference]) -> bool:
        """A model may ignore `same_as`, which must not undo the user's deleting, switching off or correcting."""
        changed = [entry.text for entry in entries if entry.is_edited]
        if not changed or not self._embedder.supports_script_of(text):
            return False
        return bool((self._embedder.embed(changed) @ self._embedder.embed([text])[0]).max() >= MIN_PARAPHRASE_COSINE)


def _entry_line(entry: StoredInference) -> str:
    return f"{entry.id[:SHORT_ID_CHARS]} ({entry.dimension}) {truncate_line(entry.current_text, MAX_INFERENCE_CHARS)}"


def _excerpt_line(passage: Passage) -> str:
    return f"- {f'[{passage.where}] ' if passage.where else ''}{collapse_whitespace(passage.text)}"


def _locate_quote(quoted: str, passages: Sequence[Passage]) -> StoredQuote | None:
    for passage in passages:
        if (found := find_quote(quoted, passage.text)) and len(found) >= MIN_QUOTE_CHARS:
            return StoredQuote(text=found, passage_id=passage.id)
    return None


def _merge_quotes(old: Sequence[StoredQuote], new: Sequence[StoredQuote]) -> list[StoredQuote]:
    """Without repeats. If there are too many, every document keeps its first."""
    quotes = list({(quote.passage_id, quote.text): quote for quote in (*old, *new)}.values())
    firsts = list({quote.document_id: quote for quote in reversed(quotes)}.values())
    others = [quote for quote in quotes if quote not in firsts][: max(MAX_QUOTES_PER_ENTRY - len(firsts), 0)]
    return [quote for quote in quotes if quote in firsts or quote in others]


def _entries_to_keep(entries: Sequence[StoredInference]) -> list[StoredInference]:
    """In a full dimension, an entry gives way only to one that more documents support."""
    kept = [entry for entry in entries if entry.is_edited]
    for dimension in PROFILE_DIMENSIONS:
        own = [entry for entry in entries if entry.dimension == dimension and not entry.is_edited]
        kept += sorted(own, key=lambda entry: -len(entry.document_ids))[:MAX_STORED_PER_DIMENSION]
    return kept
