"""Checks that the run is on the right site, and on the previously visited page that the request refers to."""

from urllib.parse import unquote_plus, urlsplit

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.web.fingerprint import normalise_url
from asusual.core.web.sites import is_on_sites, site_of
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved


def check_site(constraint: Constraint, situation: Situation) -> CheckSignal | None:
    url = situation.page.url
    return proved(f"on {urlsplit(url).netloc}") if is_on_sites(url, constraint.texts) else None


def check_page(constraint: Constraint, situation: Situation) -> CheckSignal | None:
    """Checks an `episode` constraint, whose value is the URL of a page from the user's history."""
    page, wanted_url = situation.page, constraint.texts[0]
    opening_led_here = any(step.action.value == wanted_url and step.url == page.url for step in situation.trail.steps)
    has_same_title = contains_phrase(page.title, constraint.title or "")
    # An app may rewrite its own URL, which is still the same page. A page that is gone redirects to another path.
    keeps_url_words = set(split_words(unquote_plus(wanted_url))) <= set(split_words(unquote_plus(page.url)))
    is_rewritten_url = keeps_url_words and urlsplit(page.url).path.rstrip("/") == urlsplit(wanted_url).path.rstrip("/")
    if normalise_url(page.url) == normalise_url(wanted_url) or (
        opening_led_here and (has_same_title or is_rewritten_url)
    ):
        return proved(f'"{page.title or page.url}" is open')
    return doubted(f"the site went to {page.url} instead") if opening_led_here else None


def is_on_reference_site(situation: Situation) -> bool:
    """Returns whether the page is on a site that the task only consults, where no constraint can be proved."""
    job = situation.job
    task_sites = [host for constraint in job.constraints if constraint.kind == "site" for host in constraint.texts]
    reference_sites = [site_of(reference.url) or "" for reference in job.intent.references]
    return is_on_sites(situation.page.url, reference_sites) and not is_on_sites(situation.page.url, task_sites)
