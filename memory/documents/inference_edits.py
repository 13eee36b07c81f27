"""The user's edits to the research profile. They outlast new documents."""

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
    """An entry is named by its id, or by the start of it. `change` opens a transaction that can be undone."""

    def __init__(
        self, documents: DocumentStore, records: RecordTable, change: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self._documents = documents
        self._records = records
        self._change = change

    def has(self, name: str) -> bool:
        return bool(self._named(name))

    def find(self, name: str) -> Inference:
        entry = self._one(name)
        for inference in self._documents.profile(deleted=entry.edit.deleted):
            if inference.id == entry.id:
                return inference
        raise InputError(f"The documents behind the entry “{name}” are damaged. Add them again.")

    def edit(self, name: str, text: object = None, enabled: bool | None = None) -> Inference:
        if text is None and enabled is None:
            raise InputError("Say what to change: the entry's text, or whether it is on.")
        with self._change():
            entry = self._one(name)
            if entry.edit.deleted:
                raise InputError(f"The entry “{name}” is deleted. Restore it first.")
            if text is not None:
                entry.edit.text = None if (wording := _validate_text(text)) == entry.text else wording
            if enabled is not None:
                entry.edit.enabled = enabled
            save_inference_edit(self._records, entry.id, entry.edit)
        return self.find(entry.id)

    def set_deleted(self, name: str, deleted: bool) -> Inference:
        with self._change():
            entry = self._one(name)
            save_inference_edit(self._records, entry.id, entry.edit.model_copy(update={"deleted": deleted}))
        return self.find(entry.id)

    def reset(self, name: str) -> None:
        with self._change():
            save_inference_edit(self._records, self._one(name).id, InferenceEdit())

    def _named(self, name: str) -> list[StoredInference]:
        return [entry for entry in load_inferences(self._records) if name and entry.id.startswith(name)]

    def _one(self, name: str) -> StoredInference:
        if len(found := self._named(name)) > 1:
            raise InputError(f"{len(found)} profile entries have ids that start with “{name}”. Give more of the id.")
        if not found:
            raise InputError(f"There is no profile entry with the id “{name}”. Its documents may have been forgotten.")
        return found[0]


def _validate_text(text: object) -> str:
    wording = collapse_whitespace(replace_surrogates(text)) if isinstance(text, str) else ""
    if not 0 < len(wording) <= MAX_INFERENCE_CHARS:
        raise InputError(f"A profile entry must be some text, of at most {MAX_INFERENCE_CHARS} characters.")
    return wording
