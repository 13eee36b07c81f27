"""The client for OpenAlex's search of works."""

import re
from contextlib import suppress
from typing import Any

import httpx

from asusual.tools.retries import ProviderFailureKind
from asusual.tools.scholar.client import Paper, ScholarClient

_FIELDS = "id,doi,display_name,publication_year,authorships,primary_location,abstract_inverted_index"
_QUOTA_HEADERS = ("x-ratelimit-remaining-usd", "x-ratelimit-remaining")


class OpenAlex(ScholarClient):
    name = "OpenAlex"
    default_url = "https://api.openalex.org"

    def _build_request(
        self, client: httpx.AsyncClient, terms: str, size: int, position: int, since_year: int | None
    ) -> httpx.Request:
        since = f",from_publication_date:{since_year}-01-01" if since_year else ""
        params: dict[str, str | int] = {
            # Punctuation and the capitals of AND, OR and NOT would be read as query syntax.
            "search": " ".join(re.findall(r"\w+(?:[-.]\w+)*", terms.lower())),
            "filter": f"has_abstract:true,is_retracted:false{since}",
            "select": _FIELDS,
            "page": position + 1,
            "per_page": size,
        }
        if self._api_key:
            params["api_key"] = self._api_key
        return client.build_request("GET", f"{self._url}/works", params=params)

    def _parse_page(self, body: Any) -> tuple[list[Any], int | None]:
        meta = body["meta"]
        has_more = meta["page"] * meta["per_page"] < meta["count"]
        # OpenAlex counts pages from 1, so this page's number is the next page's position.
        return list(body["results"]), meta["page"] if has_more else None

    def _parse_paper(self, record: Any) -> Paper:
        # The abstract is an inverted index, such as {"the": [0, 4], "model": [1]}.
        index = record.get("abstract_inverted_index") or {}
        ordered_words = sorted((position, word) for word, positions in index.items() for position in positions)
        authors = ((entry.get("author") or {}).get("display_name") for entry in record.get("authorships") or [])
        source = (record.get("primary_location") or {}).get("source") or {}
        return Paper(
            title=record["display_name"],
            abstract=" ".join(word for _, word in ordered_words),
            authors=[name for name in authors if name],
            year=record.get("publication_year"),
            venue=source.get("display_name") or "",
            url=record.get("doi") or record["id"],
        )

    def _classify_status(self, response: httpx.Response) -> ProviderFailureKind:
        """A 429 means either the per-second rate limit or the daily quota. The headers tell which."""
        if response.status_code == 429:
            for header in _QUOTA_HEADERS:
                with suppress(KeyError, ValueError):
                    return "quota" if float(response.headers[header]) <= 0 else "rate"
        causes: dict[int, ProviderFailureKind] = {401: "key", 403: "rate", 429: "rate"}
        return causes.get(response.status_code, "rejected")
