"""Reads a research suite's folder: `users/NAME/` with documents, `requests.jsonl` and `corpus.jsonl`."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from asusual.core.errors import InputError
from asusual.evals.jsonl import Row, parse_jsonl
from asusual.tools.scholar.client import Paper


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
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"{path} cannot be read: {cause}. docs/research.md describes the folder.") from None
    rows = [row for _, _, row in parse_jsonl(text, model, path)]
    if not rows:
        raise InputError(f"{path} is empty.")
    return rows
