"""Reads a research suite's folder: `users/NAME/` with documents, `requests.jsonl` and `corpus.jsonl`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from asusual.core.errors import InputError
from asusual.tools.scholar.client import Paper

Row = TypeVar("Row", bound=BaseModel)


class ResearchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(pattern=r"^\w[\w.-]*$")
    user: str
    request: str = Field(min_length=1)
    add: list[str] = Field(default_factory=list)
    """Actions in the user's own words, added to those that are ticked by default."""


@dataclass(frozen=True)
class ResearchDataset:
    users: dict[str, Path]
    """The folder of each user who has a request."""
    requests: list[ResearchRequest]
    corpus: list[Paper]


def read_research_dataset(folder: Path, only: list[str]) -> ResearchDataset:
    """Reads the folder. If `only` is not empty, it keeps the requests whose id or user is in it."""
    requests = _read_jsonl(folder / "requests.jsonl", ResearchRequest)
    if len({request.id for request in requests}) < len(requests):
        raise InputError(f"{folder / 'requests.jsonl'}: two requests have the same id.")
    requests = [request for request in requests if not only or {request.id, request.user} & set(only)]
    if not requests:
        raise InputError(f"No request has {' or '.join(only)} as its id or its user.")
    users = {request.user: folder / "users" / request.user for request in requests}
    for user, documents in users.items():
        if not documents.is_dir():
            raise InputError(f"{documents}: there is no such folder. Put the documents of {user} there.")
    return ResearchDataset(users, requests, _read_jsonl(folder / "corpus.jsonl", Paper))


def _read_jsonl(path: Path, model: type[Row]) -> list[Row]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"{path} cannot be read: {cause}. docs/research.md describes the folder.") from None
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            rows.append(model.model_validate_json(line))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{path}, line {number}: {': '.join(map(str, [*first['loc'], first['msg']]))}.") from None
    if not rows:
        raise InputError(f"{path} is empty.")
    return rows
