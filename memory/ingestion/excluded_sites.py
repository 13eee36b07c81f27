"""The sites that one user keeps out of their imports."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from asusual.core.errors import InputError
from asusual.core.history import ExcludedSite
from asusual.memory.database import UserDatabase
from asusual.memory.forgetting.selection import ForgetSelection, parse_host

EXCLUDED_SITE_KIND = "excluded_site"


class _StoredExcludedSite(ExcludedSite):
    searches: list[str] = Field(default_factory=list)
    """The ids of the forgotten searches that led to it. An id is a time and a hash, and holds no words."""


class ExcludedSiteStore:
    def __init__(self, ledger: UserDatabase) -> None:
        self._records = ledger.records

    def all(self) -> list[ExcludedSite]:
        return [ExcludedSite.model_validate(each.model_dump()) for each in self._stored()]

    def add(self, selection: ForgetSelection, searches: Iterable[str] = ()) -> None:
        earlier = [id for each in self._stored() if each.site == selection.host for id in each.searches]
        stored = _StoredExcludedSite(
            site=selection.host,
            subdomains=selection.subdomains,
            keep_sites=sorted(selection.keep_sites),
            searches=sorted({*earlier, *searches}),
        )
        self._records.put(EXCLUDED_SITE_KIND, stored.site, stored.model_dump())

    def remove(self, site: str) -> None:
        if self._records.status(EXCLUDED_SITE_KIND, host := parse_host(site)) is None:
            raise InputError(f"{host} is not among the sites that you keep out of imports.")
        self._records.delete(EXCLUDED_SITE_KIND, host)

    def selections(self) -> list[ForgetSelection]:
        """An import leaves out whatever forgetting these sites would remove."""
        return [
            ForgetSelection(it.site, subdomains=it.subdomains, keep_sites=frozenset(it.keep_sites)) for it in self.all()
        ]

    def search_ids(self) -> set[str]:
        return {id for each in self._stored() for id in each.searches}

    def export_lines(self) -> Iterator[dict[str, Any]]:
        return ({"asusual": EXCLUDED_SITE_KIND, **each.model_dump()} for each in self._stored())

    def restore(self, lines: Iterable[dict[str, Any]]) -> int:
        """Takes in an export's sites. Returns how many were unreadable."""
        unreadable = 0
        for line in (each for each in lines if each.get("asusual") == EXCLUDED_SITE_KIND):
            try:
                it = _StoredExcludedSite.model_validate(line)
                self.add(
                    ForgetSelection(it.site, subdomains=it.subdomains, keep_sites=frozenset(it.keep_sites)), it.searches
                )
            except (ValueError, InputError):
                unreadable += 1
        return unreadable

    def _stored(self) -> list[_StoredExcludedSite]:
        found = []
        for record in self._records.list(EXCLUDED_SITE_KIND):
            with suppress(ValueError):
                found.append(_StoredExcludedSite.model_validate(record.data))
        return sorted(found, key=lambda each: each.site)
