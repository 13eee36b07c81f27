"""Keeps secrets away from models and logs.

Everywhere else a secret is a `{{name}}` placeholder. Its value is filled in only when it is typed on its own site, and
is replaced by the placeholder wherever it appears in an observed page.
"""

import re
from typing import Any
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

from asusual.core.page import Page
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.sites import is_on_sites, site_of
from asusual.tools.browser.errors import ActionRefused

# A shorter secret is masked only as a whole word. Otherwise a PIN would mask parts of prices.
MIN_SUBSTRING_MASK_CHARS = 6
_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
# Fields whose values do not come from the page's text, and which masking would corrupt.
_UNMASKED_FIELDS = ("role", "region", "input_type", "sorted", "refused", "method", "screenshot")


class Secrets:
    def __init__(self, by_site: dict[str, dict[str, str]]) -> None:
        self._by_site = by_site
        # A page may show a secret with its spaces collapsed, or URL-encoded.
        self._name_by_spelling = {
            spelling.lower(): name
            for secrets in by_site.values()
            for name, value in secrets.items()
            for spelling in (
                value,
                collapse_whitespace(value),
                quote(value, safe=""),
                quote(value),
                _form_encode(value),
            )
            if spelling
        }
        spellings = sorted(self._name_by_spelling, key=len, reverse=True)
        patterns = [
            re.escape(spelling) if len(spelling) >= MIN_SUBSTRING_MASK_CHARS else rf"(?<!\w){re.escape(spelling)}(?!\w)"
            for spelling in spellings
        ]
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def fill(self, text: str, origin: str) -> str:
        """Replaces placeholders with their secrets. Raises `ActionRefused` for a secret that belongs to another site.

        `origin` is the origin of the field's frame, as the browser reports it. Unknown placeholders are left as they
        are.
        """

        def substitute(placeholder: re.Match[str]) -> str:
            owners = [site for site, secrets in self._by_site.items() if placeholder[1] in secrets]
            matching_sites = [site for site in owners if is_on_sites(origin, [site])]
            if owners and not matching_sites:
                raise ActionRefused("not_allowed", f"{placeholder[0]} is not for {site_of(origin) or 'this page'}")
            if not matching_sites:
                return placeholder[0]
            most_specific_site = max(matching_sites, key=len)
            return self._by_site[most_specific_site][placeholder[1]]

        return _PLACEHOLDER.sub(substitute, text)

    def mask(self, page: Page) -> Page:
        """Returns the page with every secret replaced by its placeholder."""
        return Page.model_validate(self._mask_data(page)) if self._pattern else page

    def mask_text(self, text: str) -> str:
        if not self._pattern:
            return text
        return self._pattern.sub(
            lambda match: "{{" + self._name_by_spelling.get(match[0].lower(), "secret") + "}}", text
        )

    def _mask_data(self, data: Any) -> Any:
        if isinstance(data, str):
            return self.mask_text(data)
        if isinstance(data, BaseModel):
            return {name: value if name in _UNMASKED_FIELDS else self._mask_data(value) for name, value in data}
        if isinstance(data, dict):
            # The keys of a plain dict, such as a table's headers, come from the page too.
            return {self._mask_data(key): self._mask_data(value) for key, value in data.items()}
        return [self._mask_data(entry) for entry in data] if isinstance(data, list) else data


def _form_encode(value: str) -> str:
    """Encodes the value as a browser does when it submits a form in a query string."""
    return quote_plus(value, safe="*").replace("~", "%7E")
