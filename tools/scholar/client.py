"""What the scholarly services have in common: paging, pacing, retries and errors."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from time import monotonic
from typing import Any, ClassVar

import httpx
from pydantic import BaseModel, Field

from asusual.core.errors import AsusualError
from asusual.core.text.strings import truncate_line
from asusual.tools.chat.provider_failures import ProviderFailure, ProviderFailureKind, parse_retry_after
from asusual.tools.chat.retries import Backoff

REQUEST_TIMEOUT_S = 20
SEARCH_TIMEOUT_S = 45  # for one page, with its retries
MAX_RETRIES = 2
MAX_PAGES = 3  # many records lack an abstract, so one page may not be enough
MAX_PAGE_SIZE = 100  # both services' limit


class ScholarError(AsusualError):
    """The service gave no results, for the reason in the message."""


class Paper(BaseModel):
    title: str
    abstract: str
    authors: list[str] = Field(default_factory=list)
    year: int | None = None
    venue: str = ""
    url: str = ""


class ScholarClient(ABC):
    """A service is sent the search terms, the earliest year and its own key, and nothing else."""

    name: ClassVar[str]
    default_url: ClassVar[str]
    min_interval_s: ClassVar[float] = 0
    """The shortest time between two requests that the service allows."""

    def __init__(self, url: str | None = None, api_key: str | None = None) -> None:
        self._url = (url or self.default_url).rstrip("/")
        self._api_key = api_key
        self._retries = Backoff(MAX_RETRIES)
        self._next_request = 0.0

    async def search(self, terms: str, limit: int, since_year: int | None = None) -> list[Paper]:
        """Up to `limit` papers that have an abstract, the most relevant first."""
        papers: list[Paper] = []
        async with httpx.AsyncClient(timeout=REQUEST_TIMEOUT_S, headers={"User-Agent": "asusual"}) as client:
            position: int | None = 0
            for _ in range(MAX_PAGES):
                if position is None or len(papers) >= limit:
                    break
                request = self._request(client, terms, min(2 * limit, MAX_PAGE_SIZE), position, since_year)
                response = await self._send(client, request)
                try:
                    records, position = self._page(response.json())
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise ScholarError(f"{self.name} sent a reply that is not a list of papers.") from None
                papers += self._papers(records)
        return papers[:limit]

    @abstractmethod
    def _request(
        self, client: httpx.AsyncClient, terms: str, size: int, position: int, since_year: int | None
    ) -> httpx.Request:
        """The request for one page. `position` is 0, or what `_page` gave for the page before."""

    @abstractmethod
    def _page(self, body: Any) -> tuple[list[Any], int | None]:
        """A page's records, and the position of the next page if there is one."""

    @abstractmethod
    def _paper(self, record: Any) -> Paper: ...

    @abstractmethod
    def _cause(self, response: httpx.Response) -> ProviderFailureKind:
        """What a status from 300 to 499 means at this service."""

    def _papers(self, records: list[Any]) -> list[Paper]:
        """Malformed records, and those with nothing to read, are left out."""
        papers = []
        for record in records:
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                papers.append(self._paper(record))
        return [paper for paper in papers if paper.title.strip() and paper.abstract.strip()]

    async def _send(self, client: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
        deadline, retried = monotonic() + SEARCH_TIMEOUT_S, 0
        while True:
            wait = max(self._next_request - monotonic(), 0)
            self._next_request = monotonic() + wait + self.min_interval_s
            await asyncio.sleep(wait)
            try:
                response = await client.send(request)
            except httpx.HTTPError as error:
                failure = ProviderFailure("unreachable", type(error).__name__)
            else:
                if response.is_success:
                    self._retries.reset()
                    return response
                cause = "busy" if response.is_server_error else self._cause(response)
                failure = ProviderFailure(cause, self._detail(response), parse_retry_after(response.headers))
            if not await self._retries.wait(failure, retried, deadline):
                raise ScholarError(self._explain(failure))
            retried += 1

    def _detail(self, response: httpx.Response) -> str:
        said = ""
        with suppress(ValueError, AttributeError):
            body = response.json()
            said = str(body.get("message") or body.get("error") or "")
        said = said.replace(self._api_key, "[key]") if self._api_key else said
        return f"HTTP {response.status_code} {truncate_line(said, 160)}".rstrip(". ")

    def _explain(self, failure: ProviderFailure) -> str:
        advice = "Try again later." if self._api_key else "Set ASUSUAL_SCHOLAR_API_KEY for a higher limit."
        messages = {
            "key": f"refused the key ({failure.detail}). Check ASUSUAL_SCHOLAR_API_KEY.",
            "rate": f"is limiting the rate of requests ({failure.detail}). {advice}",
            "quota": f"has no allowance left for today ({failure.detail}). {advice}",
            "busy": f"has a fault of its own ({failure.detail}). Try again later.",
            "unreachable": f"could not be reached ({failure.detail}).",
        }
        return f"{self.name} {messages.get(failure.cause, f'rejected the search ({failure.detail}).')}"
