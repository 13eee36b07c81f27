"""Applies the user's edits to the research profile. Adding documents never overwrites them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from asusual.core.documents import Inference
from asusual.core.errors import InputError
from asusual.core.text.strings import collapse_whitespace, replace_surrogates
from asusual.memory.database.records import RecordTable
from asusual.memory.documents.records import (
    MAX_INFERENCE_CHARS,
    InferenceEdit,
    StoredInference,
    load_inferences,
    save_inference_edit,
)
from asusual.memory.documents.store import DocumentStore


class InferenceEdits:
    """Edits profile entries. A `name` is an id or a prefix of one, and `change` opens an undoable transaction."""

    def __init__(
        self, documents: DocumentStore, records: RecordTable, change: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self._documents = documents
        self._records = records
        self._change = change

    def has(self, name: str) -> bool:
        return bool(self._entries_with_prefix(name))

    def find(self, name: str) -> Inference:
        entry = self._get_entry(name)
        for inference in self._documents.profile(deleted=entry.edit.deleted):
            if inference.id == entry.id:
                return inference
        raise InputError(f"The documents behind the entry “{name}” are damaged. Add them again.")

    def edit(self, name: str, text: object = None, enabled: bool | None = None) -> Inference:
        if text is None and enabled is None:
            raise InputError("Say what to change: the entry's text, or whether it is on.")
        with self._change():
            entry = self._get_entry(name)
            if entry.edit.deleted:
                raise InputError(f"The entry “{name}” is deleted. Restore it first.")
            if text is not None:
                wording = _validate_text(text)
                entry.edit.text = None if wording == entry.text else wording
            if enabled is not None:
                entry.edit.enabled = enabled
            save_inference_edit(self._records, entry.id, entry.edit)
        return self.find(entry.id)

    def set_deleted(self, name: str, deleted: bool) -> Inference:
        with self._change():
            entry = self._get_entry(name)
            save_inference_edit(self._records, entry.id, entry.edit.model_copy(update={"deleted": deleted}))
        return self.find(entry.id)

    def reset(self, name: str) -> None:
        with self._change():
            save_inference_edit(self._records, self._get_entry(name).id, InferenceEdit())

    def _entries_with_prefix(self, name: str) -> list[StoredInference]:
        return [entry for entry in load_inferences(self._records) if name and entry.id.startswith(name)]

    def _get_entry(self, name: str) -> StoredInference:
        if len(matches := self._entries_with_prefix(name)) > 1:
            raise InputError(f"{len(matches)} profile entries have ids that start with “{name}”. Give more of the id.")
        if not matches:
            raise InputError(f"There is no profile entry with the id “{name}”. Its documents may have been forgotten.")
        return matches[0]


def _validate_text(text: object) -> str:
    wording = collapse_whitespace(replace_surrogates(text)) if isinstance(text, str) else ""
    if not 0 < len(wording) <= MAX_INFERENCE_CHARS:
        raise InputError(f"A profile entry must be some text, of at most {MAX_INFERENCE_CHARS} characters.")
    return wording
