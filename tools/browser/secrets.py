"""Secrets are placeholders everywhere but at the keyboard, on their own site."""

import re
from typing import Any
from urllib.parse import quote, quote_plus

from asusual.core.page import Page
from asusual.core.web.sites import is_on_sites, site_of
from asusual.tools.browser.errors import ActionRefused

MIN_SUBSTRING_MASK_CHARS = 6  # shorter ones are masked only where they stand alone, or a PIN would blot out prices
_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
_UNMASKED_KEYS = ("role", "region", "input_type", "sorted", "refused", "method", "screenshot")


class Secrets:
    def __init__(self, by_site: dict[str, dict[str, str]]) -> None:
        self._by_site = by_site
        self._names = {
            spelling.lower(): name
            for secrets in by_site.values()
            for name, value in secrets.items()
            for spelling in (value, " ".join(value.split()), quote(value, safe=""), quote(value), _form_encode(value))
            if spelling
        }
        spellings = sorted(self._names, key=len, reverse=True)
        patterns = [
            re.escape(s) if len(s) >= MIN_SUBSTRING_MASK_CHARS else rf"(?<!\w){re.escape(s)}(?!\w)" for s in spellings
        ]
        self._spelled = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def fill(self, text: str, origin: str) -> str:
        """`origin` is that of the frame that holds the field, as the browser reports it."""

        def secret(placeholder: re.Match[str]) -> str:
            owners = [site for site, secrets in self._by_site.items() if placeholder[1] in secrets]
            here = [site for site in owners if is_on_sites(origin, [site])]
            if owners and not here:
                raise ActionRefused("not_allowed", f"{placeholder[0]} is not for {site_of(origin) or 'this page'}")
            return self._by_site[max(here, key=len)][placeholder[1]] if here else placeholder[0]

        return _PLACEHOLDER.sub(secret, text)

    def mask(self, page: Page) -> Page:
        return Page.model_validate(self._masked(page.model_dump())) if self._spelled else page

    def mask_text(self, text: str) -> str:
        if not self._spelled:
            return text
        return self._spelled.sub(lambda found: f"{{{{{self._names.get(found[0].lower(), 'secret')}}}}}", text)

    def _masked(self, data: Any) -> Any:
        if isinstance(data, str):
            return self.mask_text(data)
        if isinstance(data, dict):
            return {key: value if key in _UNMASKED_KEYS else self._masked(value) for key, value in data.items()}
        return [self._masked(each) for each in data] if isinstance(data, list) else data


def _form_encode(value: str) -> str:
    """As a browser writes it in a query."""
    return quote_plus(value, safe="*").replace("~", "%7E")
