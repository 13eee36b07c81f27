"""Whether the run is on the right site, and on the page that the request points back to."""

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
    page, wanted = situation.page, constraint.texts[0]
    led_here = any(step.action.value == wanted and step.url == page.url for step in situation.trail.steps)
    titled = contains_phrase(page.title, constraint.title or "")
    # Apps tidy their own addresses, but a page that is gone sends its visitors somewhere else.
    kept = set(split_words(unquote_plus(wanted))) <= set(split_words(unquote_plus(page.url)))
    tidied = kept and urlsplit(page.url).path.rstrip("/") == urlsplit(wanted).path.rstrip("/")
    if normalise_url(page.url) == normalise_url(wanted) or (led_here and (titled or tidied)):
        return proved(f'"{page.title or page.url}" is open')
    return doubted(f"the site went to {page.url} instead") if led_here else None


def is_on_reference_site(situation: Situation) -> bool:
    """Whether the page is on a site that the task only consults. Its controls and lists prove no constraint."""
    job = situation.job
    own = [host for each in job.constraints if each.kind == "site" for host in each.texts]
    consulted = [site_of(each.url) or "" for each in job.intent.references]
    return is_on_sites(situation.page.url, consulted) and not is_on_sites(situation.page.url, own)
