"""Stores the sites that a user has excluded from imports."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from asusual.core.errors import InputError
from asusual.core.history import ExcludedSite
from asusual.memory.database import UserDatabase
from asusual.memory.export_file import ExportLine, export_line, lines_of_kind, restore_lines
from asusual.memory.forgetting.selection import ForgetSelection, parse_host

EXCLUDED_SITE_KIND = "excluded_site"


class _StoredExcludedSite(ExcludedSite):
    searches: list[str] = Field(default_factory=list)
    """The ids of the forgotten searches that led to the site. An id is a time and a hash, so it holds no words."""

    def to_selection(self) -> ForgetSelection:
        return ForgetSelection(self.site, subdomains=self.subdomains, keep_sites=frozenset(self.keep_sites))


class ExcludedSiteStore:
    def __init__(self, database: UserDatabase) -> None:
        self._records = database.records

    def all(self) -> list[ExcludedSite]:
        return [ExcludedSite.model_validate(excluded.model_dump()) for excluded in self._stored()]

    def add(self, selection: ForgetSelection, searches: Iterable[str] = ()) -> None:
        earlier = [
            search_id
            for excluded in self._stored()
            if excluded.site == selection.host
            for search_id in excluded.searches
        ]
        stored = _StoredExcludedSite(
            site=selection.host,
            subdomains=selection.subdomains,
            keep_sites=sorted(selection.keep_sites),
            searches=sorted({*earlier, *searches}),
        )
        self._records.put(EXCLUDED_SITE_KIND, stored.site, stored.model_dump())

    def remove(self, site: str) -> None:
        host = parse_host(site)
        if self._records.status(EXCLUDED_SITE_KIND, host) is None:
            raise InputError(f"{host} is not among the sites that you keep out of imports.")
        self._records.delete(EXCLUDED_SITE_KIND, host)

    def selections(self) -> list[ForgetSelection]:
        """Returns a filter for each site. An import leaves out exactly what forgetting the site would remove."""
        return [excluded.to_selection() for excluded in self._stored()]

    def search_ids(self) -> set[str]:
        return {search_id for excluded in self._stored() for search_id in excluded.searches}

    def export_lines(self) -> Iterator[ExportLine]:
        return (export_line(EXCLUDED_SITE_KIND, excluded.model_dump()) for excluded in self._stored())

    def restore(self, lines: Iterable[ExportLine]) -> int:
        """Adds the excluded sites among an export's lines, and returns how many of them were unreadable."""
        return restore_lines(lines_of_kind(lines, EXCLUDED_SITE_KIND), self._restore_line)

    def _restore_line(self, line: ExportLine) -> None:
        excluded = _StoredExcludedSite.model_validate(line)
        self.add(excluded.to_selection(), excluded.searches)

    def _stored(self) -> list[_StoredExcludedSite]:
        """Returns the stored sites in alphabetical order, ignoring damaged records."""
        sites = self._records.load(EXCLUDED_SITE_KIND, _StoredExcludedSite).values()
        return sorted(sites, key=lambda excluded: excluded.site)
