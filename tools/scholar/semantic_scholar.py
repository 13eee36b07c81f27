"""The client for the relevance search of Semantic Scholar's Academic Graph API."""

from typing import Any

import httpx

from asusual.tools.retries import ProviderFailureKind
from asusual.tools.scholar.client import Paper, ScholarClient


class SemanticScholar(ScholarClient):
    name = "Semantic Scholar"
    default_url = "https://api.semanticscholar.org"
    min_interval_s = 1.0

    def _build_request(
        self, client: httpx.AsyncClient, terms: str, size: int, position: int, since_year: int | None
    ) -> httpx.Request:
        params: dict[str, str | int] = {
            "query": terms.replace("-", " "),  # a hyphenated term matches nothing
            "fields": "title,abstract,authors,year,venue,url",
            "offset": position,
            "limit": size,
        }
        if since_year:
            params["year"] = f"{since_year}-"
        headers = {"x-api-key": self._api_key} if self._api_key else {}
        return client.build_request("GET", f"{self._url}/graph/v1/paper/search", params=params, headers=headers)

    def _parse_page(self, body: Any) -> tuple[list[Any], int | None]:
        # With no match there may be no `data`, and the last page has no `next`.
        records = list(body["data"]) if int(body["total"]) else []
        return records, body.get("next")

    def _parse_paper(self, record: Any) -> Paper:
        return Paper(
            title=record["title"],
            abstract=record.get("abstract") or "",
            authors=[author["name"] for author in record.get("authors") or [] if author.get("name")],
            year=record.get("year"),
            venue=record.get("venue") or "",
            url=record.get("url") or "",
        )

    def _classify_status(self, response: httpx.Response) -> ProviderFailureKind:
        causes: dict[int, ProviderFailureKind] = {401: "key", 403: "key", 429: "rate"}
        return causes.get(response.status_code, "rejected")
