"""Pages that have to be read first, as in "the book that the forum thread recommended"."""

from collections.abc import Sequence

from asusual.core.constraints import Reference
from asusual.core.sites import site_of
from asusual.nodes.extractor.draft import Draft
from asusual.nodes.extractor.model_constraints import page_of
from asusual.nodes.extractor.model_prompt import Prompt
from asusual.nodes.extractor.model_reply import PageToRead, Preference
from asusual.nodes.extractor.model_sites import grounded_site, start_address


def references_of(pages: Sequence[PageToRead], prompt: Prompt, draft: Draft) -> list[Reference] | None:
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


def _locate(page: PageToRead, prompt: Prompt) -> Reference | None:
    if found := page_of(Preference(kind="episode", cites=page.cites, values=[page.url]), prompt):
        return Reference(
            what=page.what, url=str(found.value), title=found.title, why=found.why, evidence=found.evidence
        )
    # With no page to cite, the search for it starts on a site that the request names or the user visits.
    host = site_of(page.url)
    if host and grounded_site(host, prompt) and (url := start_address(page.url, [host], prompt.evidence)):
        return Reference(what=page.what, url=url)
    return None
