"""The very page that a request points back to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from asusual.core.history import RecalledPage
from asusual.core.text.matching import singular_words, singularise
from asusual.core.vocabulary import word_list, word_table
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.memory.database import UserDatabase
from asusual.memory.database.engine import to_micros
from asusual.memory.database.episodes import StoredEpisode
from asusual.memory.episodes.event_text import content_words, index_terms, join_unique, query_terms, terms_found_in
from asusual.memory.episodes.segments import SESSION_TIMEOUT
from asusual.memory.recall.date_phrases import DateRange, single_day
from asusual.memory.recall.hybrid_search import (
    MAX_EPISODES_COMPARED,
    MIN_COSINE_IN_TIME_RANGE,
    MIN_RELEVANT_COSINE,
    MIN_TERM_COVERAGE,
    TIE_MARGIN,
    HybridSearch,
)
from asusual.memory.recall.page_reference import AnchorEvent, PageReference, parse_page_reference
from asusual.memory.recall.time_expressions import TimeRange, refers_to_past_page, shift_date_range, to_time_range
from asusual.memory.recall.visited_pages import VisitedPage, visited_pages_in

MAX_PAGES_RETURNED = 5
MAX_CANDIDATE_EPISODES = 40
MAX_EPISODES_SCANNED = 600  # each costs a read of its events
MAX_ANCHOR_EVENTS = 5
MAX_EMBEDDED_PAGES, MAX_EMBEDDED_WORDS = 80, 400
# The most that a page gets without all of the words. Where another has them all, one with some must not count as alike.
MAX_SEMANTIC_SCORE, MAX_SEMANTIC_SCORE_BESIDE_EXACT = 0.9, 0.7
# Two unrelated words embed about this alike. A nearer word has to outweigh a newer page.
UNRELATED_WORD_COSINE, SYNONYM_WEIGHT = 0.35, 2.0
# If other pages of the same site have the very words, one without them must be far closer in meaning.
MIN_COSINE_BESIDE_EXACT = 0.52
# A page found by searching for a thing is about it, though less surely than one that names it.
REFERRER_TERM_WEIGHT = 0.8
# Beside a subject's 0 to 1: the wrong form loses to the right one, unless that is about something else.
PRIORS_FOR_ITEM = {"thing": 0.0, "view": -0.35, "side": -0.3, "passage": -0.6}
PRIORS_FOR_VIEW = {"thing": -0.45, "view": 0.0, "side": -0.55, "passage": -0.6}
# Below it, a page is a passage, or wrong in two ways at once.
MIN_PRIOR = -0.59
KIND_WEIGHT, ACTIVITY_WEIGHT, EARLIER_STATE_PENALTY, ORDINAL_BOOST, RECENCY_WEIGHT = 0.25, 0.3, -0.22, 0.3, 0.06
# Of two pages that match alike, a person goes back to the one that they did not turn down.
DISLIKED_PENALTY = -0.2


@dataclass
class _PageMatch:
    stop: VisitedPage
    score: float
    why: str = ""

    @property
    def time(self) -> datetime:
        return self.stop.event.time


class PageFinder:
    def __init__(self, ledger: UserDatabase, search: HybridSearch) -> None:
        self._ledger = ledger
        self._search = search

    def find_pages(self, request: str, now: datetime) -> list[RecalledPage]:
        if not refers_to_past_page(request):
            return []
        pointer = parse_page_reference(request, now)
        matches = self._beside(pointer, pointer.anchor, now) if pointer.anchor else self._find(pointer, now)
        pages: dict[str, RecalledPage] = {}
        for match in _best_first(matches):
            local = match.time.astimezone(now.tzinfo)
            seen = f"seen on {local:%A} {local.day} {local:%B %Y at %H:%M}"
            why = f"{match.why}: {seen}" if match.why else seen
            page = RecalledPage(event=match.stop.event, episode_id=match.stop.episode_id, score=match.score, why=why)
            pages.setdefault(match.stop.url, page)
        return list(pages.values())[:MAX_PAGES_RETURNED]

    def _find(self, pointer: PageReference, now: datetime, *, any_event: bool = False) -> list[_PageMatch]:
        """From the likeliest reading of the time that has such a page, or a later one that has a far better."""
        best: list[_PageMatch] = []
        for spans in pointer.when.interpretations if pointer.when else [None]:
            matches = self._matches(pointer, spans, now, any_event=any_event)
            if matches and (not best or matches[0].score > best[0].score + TIE_MARGIN):
                best = matches
        for match in best:
            match.why = pointer.when.phrase if pointer.when else ""
        return _boost_nth(best, pointer.ordinal)

    def _beside(self, pointer: PageReference, anchor: AnchorEvent, now: datetime) -> list[_PageMatch]:
        others = _best_first(self._find(anchor.reference, now, any_event=True))
        found = []
        for other in [other for other in others if other.score >= others[0].score - TIE_MARGIN][:MAX_ANCHOR_EVENTS]:
            for reach, span in enumerate(_ranges_around_anchor(other.time.astimezone(now.tzinfo), anchor)):
                matches = self._matches(pointer, [span], now)
                if not (pointer.subject and anchor.unit):
                    matches = [match for match in matches if match.stop.url != other.stop.url]
                if not matches:
                    continue
                place = pointer.ordinal or (
                    None if anchor.unit else {"after": 1, "before": -1}.get(anchor.direction or "")
                )
                lead = other.score - others[0].score - TIE_MARGIN * reach
                found += [replace(it, score=it.score + lead, why=anchor.words) for it in _boost_nth(matches, place)]
                if matches[0].stop.page_type == ("view" if pointer.wants_view else "thing"):
                    break
        return found

    def _matches(
        self, pointer: PageReference, spans: Sequence[TimeRange] | None, now: datetime, *, any_event: bool = False
    ) -> list[_PageMatch]:
        stops = [
            stop
            for stop in self._stops(pointer, spans, now, any_event=any_event)
            if (stop.url or any_event)
            and stop.event.time <= now
            and (spans is None or any(start <= stop.event.time < end for start, end in spans))
        ]
        stops = [stop for stop in stops if _prior_score(pointer, stop) > MIN_PRIOR]
        fits = self._aboutness(pointer.subject, stops, MIN_COSINE_IN_TIME_RANGE if spans else MIN_RELEVANT_COSINE)
        matches = [
            _PageMatch(stop, fit + _prior_score(pointer, stop)) for stop, fit in zip(stops, fits, strict=True) if fit
        ]
        for rank, match in enumerate(sorted(matches, key=lambda match: match.time, reverse=True)):
            match.score += RECENCY_WEIGHT / (1 + rank / 4)
        return _best_first([match for match in matches if match.score >= MIN_COSINE_IN_TIME_RANGE])

    def _stops(
        self, pointer: PageReference, spans: Sequence[TimeRange] | None, now: datetime, *, any_event: bool
    ) -> list[VisitedPage]:
        subject = " ".join(pointer.subject)
        if spans is None:
            candidates = self._search.candidates(subject, MAX_CANDIDATE_EPISODES) if subject else []
            candidates += self._search.episodes_during([TimeRange(datetime.min.replace(tzinfo=UTC), now)])
        else:
            candidates = self._search.episodes_during(spans)
        wanted = query_terms(subject)
        if not subject and pointer.kind:
            marks = set(word_table("recall.page_type_markers")[pointer.kind])
            candidates = [stored for stored in candidates if marks & set(stored.words.split())] or candidates
        ranked = [stored for _, stored in self._search.rank(subject, candidates) if stored.start <= to_micros(now)]
        if not subject and (pointer.ordinal or 0) > 0:
            ranked.reverse()
        nearest = [stored for stored in ranked if any_event or stored.episode.urls][:MAX_CANDIDATE_EPISODES]
        holders = self._holding(wanted, pointer.ordinal, None if spans is None else ranked, now)
        episodes = {stored.id: stored.episode.event_ids for stored in (*holders, *nearest)}
        return [stop for id, ids in episodes.items() for stop in visited_pages_in(id, self._ledger.events.by_id(ids))]

    def _holding(
        self, wanted: list[str], place: int | None, among: list[StoredEpisode] | None, now: datetime
    ) -> list[StoredEpisode]:
        """The episodes in which one page has all of the words that the history knows.

        The last of a thousand such pages, or the one with a synonym of an unknown word, is seldom among the episodes
        that are closest in meaning.
        """
        table = self._ledger.episodes
        known = {word for word in wanted if table.document_frequency(word)}
        if len(known) < MIN_TERM_COVERAGE * len(wanted) or not known or not (place or len(known) < len(wanted)):
            return []
        among = table.by_id(table.newest_with_terms(sorted(known), MAX_EPISODES_COMPARED)) if among is None else among
        holders = [stored for stored in among if known <= {*stored.words.split()} and stored.start <= to_micros(now)]
        holders.sort(key=lambda stored: stored.start, reverse=(place or -1) < 0)
        with_page = (
            stored
            for stored in holders[:MAX_EPISODES_SCANNED]
            if any(terms_found_in(known, [it]) == known for it in self._ledger.events.by_id(stored.episode.event_ids))
        )
        return list(islice(with_page, MAX_CANDIDATE_EPISODES // 2 if place else None))

    def _aboutness(self, subject: list[str], stops: list[VisitedPage], least_cosine: float) -> list[float]:
        """From 0, for a page about something else, to about 1."""
        wanted = set(query_terms(" ".join(subject)))
        if not wanted or not stops:
            return [1.0] * len(stops)
        # A route's address says "foot" where its user says "walking".
        forms = {word: {word, *singular_words(parse_travel_mode(word) or "")} for word in wanted}
        own = [{word for word in wanted if forms[word] & stop.words} for stop in stops]
        led = [wanted & set(index_terms(stop.reached_by)) - words for stop, words in zip(stops, own, strict=True)]
        shares = [
            (len(words) + REFERRER_TERM_WEIGHT * len(more)) / len(wanted) for words, more in zip(own, led, strict=True)
        ]
        lacking = [wanted - words - more for words, more in zip(own, led, strict=True)]
        behind = self._behind_in_synonyms(subject, stops, lacking)
        likeliest = sorted(range(len(stops)), key=lambda at: (-shares[at], behind[at]))[:MAX_EMBEDDED_PAGES]
        texts = [
            text for at in likeliest for text in (stops[at].text, join_unique([stops[at].text, stops[at].reached_by]))
        ]
        near = self._search.cosines(" ".join(subject), texts)
        cosines = dict(zip(likeliest, map(max, near[::2], near[1::2]), strict=True))
        holders = self._ledger.episodes.by_id(
            self._ledger.episodes.search_episodes(sorted(wanted), MAX_CANDIDATE_EPISODES)
        )
        named_on = {site for stored in holders if wanted <= set(stored.words.split()) for site in stored.episode.sites}
        fits = []
        for at, share in enumerate(shares):
            cosine = cosines.get(at, 0.0)
            least = MIN_COSINE_BESIDE_EXACT if stops[at].event.site in named_on and not share else least_cosine
            is_about = share >= MIN_TERM_COVERAGE or cosine >= least
            most = MAX_SEMANTIC_SCORE_BESIDE_EXACT if share and not all(lacking) else MAX_SEMANTIC_SCORE
            fit = max(share, min(cosine + share / 2, most)) + cosine / 20 - behind[at]
            fits.append(fit if is_about else 0.0)
        return fits

    def _behind_in_synonyms(self, subject: list[str], stops: list[VisitedPage], lacking: list[set[str]]) -> list[float]:
        """For each page that lacks just one of several words: how much nearer another page's word comes to it.

        Whole titles that differ in one word embed almost alike, so "gray bed" is told from "green bed" word by word.
        """
        said = {term: word for word in subject for term in query_terms(word)}
        nearness: dict[int, float] = {}
        for term in said if len(said) > 1 and all(lacking) else ():
            others = {
                at: [word for word in content_words(stops[at].name) if singularise(word) not in said]
                for at, missing in enumerate(lacking)
                if missing == {term}
            }
            if vocabulary := sorted({word for its in others.values() for word in its})[:MAX_EMBEDDED_WORDS]:
                cosines = dict(zip(vocabulary, self._search.cosines(said[term], vocabulary), strict=True))
                nearness |= {
                    at: max([UNRELATED_WORD_COSINE, *(cosines.get(w, 0.0) for w in its)]) for at, its in others.items()
                }
        best = max(nearness.values(), default=UNRELATED_WORD_COSINE)
        return [
            min(TIE_MARGIN, SYNONYM_WEIGHT * (best - nearness.get(at, UNRELATED_WORD_COSINE)))
            for at in range(len(stops))
        ]


def _prior_score(pointer: PageReference, stop: VisitedPage) -> float:
    """How well the page fits all that is said of it but its subject and its time."""
    score = (PRIORS_FOR_VIEW if pointer.wants_view else PRIORS_FOR_ITEM)[stop.page_type] if stop.url else 0.0
    if stop.later_states:
        score += EARLIER_STATE_PENALTY - stop.later_states / 50
    if stop.page_type == "side" and set(map(singularise, pointer.subject)) & set(word_list("recall.side_pages")):
        score = 0.0
    kinds = {kind for kind, marks in word_table("recall.page_type_markers").items() if stop.words.intersection(marks)}
    if pointer.kind and pointer.kind not in kinds:
        # With no subject, the kind is all there is to go by.
        score -= KIND_WEIGHT if pointer.subject or not kinds else 1
    is_done = pointer.activity in stop.activities or (
        pointer.activity == "search" and bool(stop.reached_by or stop.choices)
    )
    if pointer.activity and is_done == pointer.is_negated:
        score -= ACTIVITY_WEIGHT
    if stop.event.disliked and pointer.activity != "review":
        score += DISLIKED_PENALTY
    return score


def _best_first(matches: list[_PageMatch]) -> list[_PageMatch]:
    return sorted(matches, key=lambda match: (match.score, match.time), reverse=True)


def _boost_nth(matches: list[_PageMatch], place: int | None) -> list[_PageMatch]:
    """Lifts the first, the second or the last of the pages that match alike. None match if there is no such one."""
    if not place or not matches:
        return matches
    alike = [match for match in matches if match.score >= matches[0].score - TIE_MARGIN]
    distinct: dict[str, _PageMatch] = {}
    for match in sorted(alike, key=lambda match: match.time, reverse=place < 0):
        distinct.setdefault(match.stop.url or match.stop.event.id, match)
    if abs(place) > len(distinct):
        return []
    list(distinct.values())[abs(place) - 1].score = matches[0].score + ORDINAL_BOOST
    return _best_first(matches)


def _ranges_around_anchor(time: datetime, anchor: AnchorEvent) -> list[TimeRange]:
    """Where to look for the page, given the other event's local time; nearest first."""
    zone, days = time.tzinfo or UTC, single_day(time.date())
    if anchor.unit and anchor.direction:
        unit = anchor.unit if anchor.unit.startswith("week") else "day"
        return [to_time_range(shift_date_range(days, unit, anchor.direction, anchor.count), zone)]
    if anchor.unit in ("week", "weekend"):
        monday = time.date() - timedelta(time.weekday())
        return [
            to_time_range(
                DateRange(monday + timedelta(4 if anchor.unit == "weekend" else 0), monday + timedelta(6)), zone
            )
        ]
    if anchor.unit:
        hours = timedelta(hours=4)
        return (
            [to_time_range(days, zone)]
            if anchor.unit == "day"
            else [TimeRange(time - hours, time + hours), to_time_range(days, zone)]
        )
    return [
        TimeRange(
            time if anchor.direction == "after" else time - reach,
            time if anchor.direction == "before" else time + reach,
        )
        for reach in (SESSION_TIMEOUT, timedelta(days=1), timedelta(days=30 if anchor.direction else 7))
    ]
