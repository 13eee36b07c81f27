"""Classifies the HTTP requests that an action set off: reads, writes and analytics beacons."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from asusual.core.page import FIRST_ERROR_STATUS, HttpExchange, Page
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.sites import is_on_sites, site_of

_READ_METHODS = ("GET", "HEAD", "OPTIONS")


def is_write_request(exchange: HttpExchange) -> bool:
    return exchange.method.upper() not in _READ_METHODS


def has_succeeded(exchange: HttpExchange) -> bool:
    """Returns whether the site answered without an error. An unanswered request has neither succeeded nor failed."""
    return exchange.status is not None and exchange.status < FIRST_ERROR_STATUS


def has_failed(exchange: HttpExchange) -> bool:
    """Returns whether the site answered with an error."""
    return exchange.status is not None and exchange.status >= FIRST_ERROR_STATUS


def without_beacons(exchanges: Iterable[HttpExchange]) -> list[HttpExchange]:
    """Drops analytics beacons, which some sites post to their own origin. They say nothing about the action."""
    return [exchange for exchange in exchanges if not _is_beacon(exchange)]


def same_site_exchanges(before: Page, after: Page) -> list[HttpExchange]:
    """Returns the requests that the action sent to the site of either page, beacons included."""
    sites = [site for url in (before.url, after.url) if (site := site_of(url))]
    return [exchange for exchange in after.effect.exchanges if is_on_sites(exchange.url, sites)]


def same_site_writes(before: Page, after: Page) -> list[HttpExchange]:
    """Returns the write requests that the action sent to the site of either page, beacons included."""
    return [exchange for exchange in same_site_exchanges(before, after) if is_write_request(exchange)]


def _is_beacon(exchange: HttpExchange) -> bool:
    return contains_listed_phrase(urlsplit(exchange.url).path, "url.beacons")
