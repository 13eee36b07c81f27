"""Asks a model for the research profile, a few documents at a time, and keeps the entries whose quotes are real."""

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
# A shorter quote could be found in any text, so it proves nothing.
MIN_QUOTE_CHARS = 20
# Two entries this similar count as paraphrases. Most paraphrases reach it, and so does about one in a hundred pairs of
# different claims on one subject.
MIN_PARAPHRASE_COSINE = 0.45
# A prompt holds this many times `page_chars` of excerpts: by default about 8,000 tokens, or two pages of each paper.
PAGES_PER_PROMPT = 2
# The existing entries get at most this fraction of the excerpts' character budget.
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
        self._excerpt_chars = PAGES_PER_PROMPT * page_chars

    def calls(self) -> Iterator[ModelCall[ResearchProfile]]:
        """Yields the model calls for the documents not yet profiled, in batches of about equal size."""
        unprofiled = [self._documents.passages(document.id) for document in self._documents.unprofiled()]
        unprofiled = [passages for passages in unprofiled if passages]
        system = load_prompt(__file__, "inference.md")
        batch_count = math.ceil(len(unprofiled) / DOCUMENTS_PER_CALL)
        for start in range(batch_count):
            batch = unprofiled[start::batch_count]
            build_prompt, save_reply = partial(self._build_prompt, batch), partial(self._save_reply, batch)
            yield ModelCall(
                "documents",
                len(batch),
                system,
                build_prompt(1),
                ResearchProfile,
                REPLY_TOKENS,
                save_reply,
                build_prompt,
            )

    def _build_prompt(self, batch: Sequence[Sequence[Passage]], share: float) -> str:
        """Builds the prompt within this share of the usual budget. Rejected entries come first, so are cut last."""
        max_chars = int(self._excerpt_chars * share)
        entries = sorted(load_inferences(self._records), key=lambda entry: not entry.edit.deleted)
        lines = take_lines_within(map(_entry_line, entries), max_chars * PROFILE_SHARE)
        rejected_count = sum(entry.edit.deleted for entry in entries)
        documents = (
            format_section(
                f"Document {number}, {json.dumps(excerpts[0].title, ensure_ascii=False)}", map(_excerpt_line, excerpts)
            )
            for number, excerpts in enumerate(choose_excerpts(batch, max_chars), 1)
        )
        return join_lines(
            format_section("Entries that the person has rejected", lines[:rejected_count]),
            format_section("The profile so far", lines[rejected_count:]),
            *documents,
        )

    def _save_reply(self, batch: Sequence[Sequence[Passage]], reply: ResearchProfile) -> None:
        """Merges the reply into the stored profile, and marks the batch's documents as profiled."""
        passages = [passage for document_passages in batch for passage in document_passages]
        entries = {entry.id[:SHORT_ID_CHARS]: entry for entry in load_inferences(self._records)}
        unconfirmed = 0
        for proposed in reply.entries:
            if quotes := [quote for quoted in proposed.quotes if (quote := _locate_quote(quoted, passages))]:
                self._merge_entry(proposed, quotes, entries)
            else:
                unconfirmed += 1
        kept = _entries_to_keep(list(entries.values()))
        for entry in kept:
            save_inference(self._records, entries.pop(entry.id[:SHORT_ID_CHARS]))
        for entry in entries.values():
            delete_inference(self._records, entry.id)
        # If the model is too weak for the job, leave the documents unprofiled so that another can try.
        # An empty reply is accepted if there is a profile already.
        if unconfirmed == len(reply.entries) and (unconfirmed or not kept):
            add_notice("The model gave no entry with a real quote, so the documents are left for a later try.")
            return
        if unconfirmed:
            add_notice(f"Profile entries dropped because their quotes are not in the documents: {unconfirmed}.")
        document_ids = {passage.document_id for passage in passages}
        for document in self._documents.unprofiled():
            if document.id in document_ids:
                save_document(self._records, document.model_copy(update={"profiled": True}))

    def _merge_entry(
        self, proposed: ProposedEntry, quotes: list[StoredQuote], entries: dict[str, StoredInference]
    ) -> None:
        """Adds the proposed entry to `entries`, which is keyed by short id, or its quotes to the entry it repeats."""
        text = collapse_whitespace(clean_document_text(proposed.text))
        entry_id = content_id(text.casefold())
        short_id = entry_id[:SHORT_ID_CHARS]
        if existing := entries.get(proposed.same_as or "") or entries.get(short_id):
            existing.quotes = _merge_quotes(existing.quotes, quotes)
        elif text and not self._paraphrases_edited_entry(text, list(entries.values())):
            entries[short_id] = StoredInference(
                id=entry_id, dimension=proposed.dimension, text=text, quotes=_merge_quotes([], quotes)
            )

    def _paraphrases_edited_entry(self, text: str, entries: Sequence[StoredInference]) -> bool:
        """Returns whether the text restates an entry that the user has deleted, disabled or corrected.

        The model may fail to set `same_as`, and adding its paraphrase would then undo the user's edit.
        """
        edited = [entry.text for entry in entries if entry.is_edited]
        if not edited or not self._embedder.supports_script_of(text):
            return False
        return bool(self._embedder.similarities(text, edited).max() >= MIN_PARAPHRASE_COSINE)


def _entry_line(entry: StoredInference) -> str:
    return f"{entry.id[:SHORT_ID_CHARS]} ({entry.dimension}) {truncate_line(entry.current_text, MAX_INFERENCE_CHARS)}"


def _excerpt_line(passage: Passage) -> str:
    location = f"[{passage.where}] " if passage.where else ""
    return f"- {location}{collapse_whitespace(passage.text)}"


def _locate_quote(quoted: str, passages: Sequence[Passage]) -> StoredQuote | None:
    for passage in passages:
        if (text := find_quote(quoted, passage.text)) and len(text) >= MIN_QUOTE_CHARS:
            return StoredQuote(text=text, passage_id=passage.id)
    return None


def _merge_quotes(old: Sequence[StoredQuote], new: Sequence[StoredQuote]) -> list[StoredQuote]:
    """Returns the quotes without repeats and within the limit, except that each document keeps its first quote."""
    quotes = list({(quote.passage_id, quote.text): quote for quote in (*old, *new)}.values())
    first_per_document = list({quote.document_id: quote for quote in reversed(quotes)}.values())
    free_slots = max(MAX_QUOTES_PER_ENTRY - len(first_per_document), 0)
    others = [quote for quote in quotes if quote not in first_per_document][:free_slots]
    return [quote for quote in quotes if quote in first_per_document or quote in others]


def _entries_to_keep(entries: Sequence[StoredInference]) -> list[StoredInference]:
    """Returns all edited entries, and in each dimension those that most documents support. Older ones win ties."""
    kept = [entry for entry in entries if entry.is_edited]
    for dimension in PROFILE_DIMENSIONS:
        unedited = [entry for entry in entries if entry.dimension == dimension and not entry.is_edited]
        kept += sorted(unedited, key=lambda entry: -len(entry.document_ids))[:MAX_STORED_PER_DIMENSION]
    return kept
