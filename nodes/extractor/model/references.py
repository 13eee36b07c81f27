"""Resolves the pages that must be read before the task, as in "the book that the forum thread recommended"."""

from collections.abc import Sequence

from asusual.core.constraints import ReferencePage
from asusual.core.web.sites import site_of
from asusual.nodes.extractor.draft import ResolutionDraft
from asusual.nodes.extractor.model.constraints import find_cited_page
from asusual.nodes.extractor.model.prompt import ExtractorPrompt
from asusual.nodes.extractor.model.reply import PageToRead, ProposedConstraint
from asusual.nodes.extractor.model.sites import ground_site, ground_start_url


def resolve_references(
    pages: Sequence[PageToRead], prompt: ExtractorPrompt, draft: ResolutionDraft
) -> list[ReferencePage] | None:
    """Finds each page in the history or the request. If one is in neither, asks the user and returns None."""
    references = []
    for page in pages:
        if (reference := _locate(page, prompt)) is None:
            draft.ask(
                "episode", "page", f"I found no page that tells me {page.what}. What is its address, or its subject?"
            )
            return None
        references.append(reference)
    return references


def _locate(page: PageToRead, prompt: ExtractorPrompt) -> ReferencePage | None:
    if cited := find_cited_page(ProposedConstraint(kind="episode", cites=page.cites, values=[page.url]), prompt):
        return ReferencePage(
            what=page.what, url=str(cited.value), title=cited.title, why=cited.why, evidence=cited.evidence
        )
    # With no page to cite, the search for it starts on a site that the request names or the user visits.
    host = site_of(page.url)
    if host and ground_site(host, prompt) and (url := ground_start_url(page.url, [host], prompt.evidence)):
        return ReferencePage(what=page.what, url=url)
    return None
