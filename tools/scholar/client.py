"""The base class of the scholarly search clients. It handles paging, rate limits, retries and error messages."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from time import monotonic
from typing import Any, ClassVar

import httpx
from pydantic import BaseModel, Field

from asusual.core.errors import AsusualError
from asusual.core.text.strings import truncate_line
from asusual.tools.retries import Backoff, ProviderFailure, ProviderFailureKind, parse_retry_after

REQUEST_TIMEOUT_S = 20
SEARCH_TIMEOUT_S = 45  # for one page, with its retries
MAX_RETRIES = 2
MAX_PAGES = 3  # many records lack an abstract, so one page may not be enough
MAX_PAGE_SIZE = 100  # both services' limit
MAX_DETAIL_CHARS = 160


class ScholarError(AsusualError):
    """A search failed. The message gives the reason."""


class Paper(BaseModel):
    title: str
    abstract: str
    authors: list[str] = Field(default_factory=list)
    year: int | None = None
    venue: str = ""
    url: str = ""


class ScholarClient(ABC):
    """A client for one service. It sends only the search terms, the earliest year and the service's API key."""

    name: ClassVar[str]
    default_url: ClassVar[str]
    min_interval_s: ClassVar[float] = 0
    """The shortest time between two requests that the service allows."""

    def __init__(self, url: str | None = None, api_key: str | None = None) -> None:
        self._url = (url or self.default_url).rstrip("/")
        self._api_key = api_key
        self._backoff = Backoff(MAX_RETRIES)
        self._next_request_at = 0.0

    async def search(self, terms: str, limit: int, since_year: int | None = None) -> list[Paper]:
        """Returns up to `limit` papers that have an abstract, most relevant first. Raises `ScholarError` on failure."""
        papers: list[Paper] = []
        async with httpx.AsyncClient(timeout=REQUEST_TIMEOUT_S, headers={"User-Agent": "asusual"}) as client:
            position: int | None = 0
            for _ in range(MAX_PAGES):
                if position is None or len(papers) >= limit:
                    break
                request = self._build_request(client, terms, min(2 * limit, MAX_PAGE_SIZE), position, since_year)
                response = await self._send(client, request)
                try:
                    records, position = self._parse_page(response.json())
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise ScholarError(f"{self.name} sent a reply that is not a list of papers.") from None
                papers += self._parse_papers(records)
        return papers[:limit]

    @abstractmethod
    def _build_request(
        self, client: httpx.AsyncClient, terms: str, size: int, position: int, since_year: int | None
    ) -> httpx.Request:
        """Builds the request for one page. `position` is 0, or what `_parse_page` returned for the previous page."""

    @abstractmethod
    def _parse_page(self, body: Any) -> tuple[list[Any], int | None]:
        """Returns a page's records, and the position of the next page if there is one."""

    @abstractmethod
    def _parse_paper(self, record: Any) -> Paper: ...

    @abstractmethod
    def _classify_status(self, response: httpx.Response) -> ProviderFailureKind:
        """Returns what a status from 300 to 499 means at this service."""

    def _parse_papers(self, records: list[Any]) -> list[Paper]:
        """Parses the records, skipping those that are malformed or lack a title or an abstract."""
        papers = []
        for record in records:
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                papers.append(self._parse_paper(record))
        return [paper for paper in papers if paper.title.strip() and paper.abstract.strip()]

    async def _send(self, client: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
        deadline, retry_count = monotonic() + SEARCH_TIMEOUT_S, 0
        while True:
            # Reserve the next slot before sleeping, so that concurrent searches are spaced out too.
            wait = max(self._next_request_at - monotonic(), 0)
            self._next_request_at = monotonic() + wait + self.min_interval_s
            await asyncio.sleep(wait)
            try:
                response = await client.send(request)
            except httpx.HTTPError as error:
                failure = ProviderFailure("unreachable", type(error).__name__)
            else:
                if response.is_success:
                    self._backoff.reset()
                    return response
                cause = "busy" if response.is_server_error else self._classify_status(response)
                failure = ProviderFailure(cause, self._error_detail(response), parse_retry_after(response.headers))
            if not await self._backoff.wait(failure, retry_count, deadline):
                raise ScholarError(self._error_message(failure))
            retry_count += 1

    def _error_detail(self, response: httpx.Response) -> str:
        message = ""
        with suppress(ValueError, AttributeError):
            body = response.json()
            message = str(body.get("message") or body.get("error") or "")
        if self._api_key:
            message = message.replace(self._api_key, "[key]")
        return f"HTTP {response.status_code} {truncate_line(message, MAX_DETAIL_CHARS)}".rstrip(". ")

    def _error_message(self, failure: ProviderFailure) -> str:
        advice = "Try again later." if self._api_key else "Set ASUSUAL_SCHOLAR_API_KEY for a higher limit."
        messages = {
            "key": f"refused the key ({failure.detail}). Check ASUSUAL_SCHOLAR_API_KEY.",
            "rate": f"is limiting the rate of requests ({failure.detail}). {advice}",
            "quota": f"has no allowance left for today ({failure.detail}). {advice}",
            "busy": f"has a fault of its own ({failure.detail}). Try again later.",
            "unreachable": f"could not be reached ({failure.detail}).",
        }
        message = messages.get(failure.cause, f"rejected the search ({failure.detail}).")
        return f"{self.name} {message}"
