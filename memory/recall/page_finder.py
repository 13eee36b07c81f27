"""Finds the exact page that a request refers to, such as "the lamp I saw on Monday".

A page's score is its relevance to the subject (0 to about 1) plus a prior from its type and from what the user did on
it, with small boosts for recency and for a requested ordinal.
"""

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
from asusual.memory.recall.back_references import refers_to_past_page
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
from asusual.memory.recall.time_expressions import TimeRange, is_within, shift_date_range, to_time_range
from asusual.memory.recall.visited_pages import VisitedPage, visited_pages_in

MAX_PAGES_RETURNED = 5
MAX_CANDIDATE_EPISODES = 40
MAX_EPISODES_SCANNED = 600  # each costs a read of its events
MAX_ANCHOR_EVENTS = 5
MAX_EMBEDDED_PAGES, MAX_EMBEDDED_WORDS = 80, 400
# The highest relevance for a page without all the terms. If another page has them all, the cap is lower, so that a
# partial match does not tie with it.
MAX_SEMANTIC_SCORE, MAX_SEMANTIC_SCORE_BESIDE_EXACT = 0.9, 0.7
# Two unrelated words have about this cosine. A closer synonym is weighted so that it outranks a newer page.
UNRELATED_WORD_COSINE, SYNONYM_WEIGHT = 0.35, 2.0
# If other pages on the same site contain the exact terms, a page without them needs a much higher cosine.
MIN_COSINE_BESIDE_EXACT = 0.52
# A page that was reached by searching for a term is about it, though less certainly than one that contains it.
REFERRER_TERM_WEIGHT = 0.8
# Priors by page type. The wrong type loses to the right one, unless the right one is about something else.
PRIORS_FOR_ITEM = {"thing": 0.0, "view": -0.35, "side": -0.3, "transit": -0.6}
PRIORS_FOR_VIEW = {"thing": -0.45, "view": 0.0, "side": -0.55, "transit": -0.6}
# A page with a prior this low is a transit page, or is wrong in two ways at once, and is dropped.
MIN_PRIOR = -0.59
# The prior is lowered for the wrong kind of page, the wrong activity, and a list that was changed before it was left.
KIND_WEIGHT, ACTIVITY_WEIGHT, EARLIER_STATE_PENALTY = 0.25, 0.3, -0.22
ORDINAL_BOOST, RECENCY_WEIGHT = 0.3, 0.06
# Of two pages that match equally, the user more likely means the one that they did not dislike.
DISLIKED_PENALTY = -0.2


@dataclass
class _PageMatch:
    page: VisitedPage
    score: float
    why: str = ""

    @property
    def time(self) -> datetime:
        return self.page.event.time


class PageFinder:
    def __init__(self, database: UserDatabase, search: HybridSearch) -> None:
        self._database = database
        self._search = search

    def find_pages(self, request: str, now: datetime) -> list[RecalledPage]:
        """Returns the pages that the request may refer to, best first, or none if it refers to no past page."""
        if not refers_to_past_page(request):
            return []
        reference = parse_page_reference(request, now)
        if reference.anchor:
            matches = self._find_near_anchor(reference, reference.anchor, now)
        else:
            matches = self._find(reference, now)
        recalled: dict[str, RecalledPage] = {}
        for match in _best_first(matches):
            page, local = match.page, match.time.astimezone(now.tzinfo)
            seen = f"seen on {local:%A} {local.day} {local:%B %Y at %H:%M}"
            why = f"{match.why}: {seen}" if match.why else seen
            recalled.setdefault(
                page.url, RecalledPage(event=page.event, episode_id=page.episode_id, score=match.score, why=why)
            )
        return list(recalled.values())[:MAX_PAGES_RETURNED]

    def _find(self, reference: PageReference, now: datetime, *, any_event: bool = False) -> list[_PageMatch]:
        """Returns the matches from the likeliest interpretation of the time that has any.

        A less likely interpretation wins only with a clearly better match. With `any_event`, events without a URL count
        too.
        """
        best: list[_PageMatch] = []
        for spans in reference.when.interpretations if reference.when else [None]:
            matches = self._score_pages(reference, spans, now, any_event=any_event)
            if matches and (not best or matches[0].score > best[0].score + TIE_MARGIN):
                best = matches
        for match in best:
            match.why = reference.when.phrase if reference.when else ""
        return _boost_nth(best, reference.ordinal)

    def _find_near_anchor(self, reference: PageReference, anchor: AnchorEvent, now: datetime) -> list[_PageMatch]:
        """Finds the anchor event, and returns the matches in the nearest time range around it that has any."""
        anchors = _best_first(self._find(anchor.reference, now, any_event=True))
        tied = [match for match in anchors if match.score >= anchors[0].score - TIE_MARGIN]
        ordinal = reference.ordinal
        if not ordinal and not anchor.unit:
            # "After I saw A" means the first page after it, and "before" the last page before it.
            ordinal = {"after": 1, "before": -1}.get(anchor.direction or "")
        results = []
        for anchor_match in tied[:MAX_ANCHOR_EVENTS]:
            for distance, span in enumerate(_ranges_around_anchor(anchor_match.time.astimezone(now.tzinfo), anchor)):
                matches = self._score_pages(reference, [span], now)
                if not (reference.subject and anchor.unit):
                    matches = [match for match in matches if match.page.url != anchor_match.page.url]
                if not matches:
                    continue
                penalty = anchor_match.score - anchors[0].score - TIE_MARGIN * distance
                for match in _boost_nth(matches, ordinal):
                    results.append(replace(match, score=match.score + penalty, why=anchor.words))
                if matches[0].page.page_type == ("view" if reference.wants_view else "thing"):
                    break
        return results

    def _score_pages(
        self, reference: PageReference, spans: Sequence[TimeRange] | None, now: datetime, *, any_event: bool = False
    ) -> list[_PageMatch]:
        """Returns the matching pages in the time ranges, or at any past time if `spans` is None, best first."""
        pages = [
            page
            for page in self._candidate_pages(reference, spans, now, any_event=any_event)
            if (page.url or any_event)
            and page.event.time <= now
            and (spans is None or is_within(page.event.time, spans))
        ]
        pages = [page for page in pages if _prior_score(reference, page) > MIN_PRIOR]
        relevances = self._relevance(
            reference.subject, pages, MIN_COSINE_IN_TIME_RANGE if spans else MIN_RELEVANT_COSINE
        )
        matches = [
            _PageMatch(page, relevance + _prior_score(reference, page))
            for page, relevance in zip(pages, relevances, strict=True)
            if relevance
        ]
        for rank, match in enumerate(sorted(matches, key=lambda match: match.time, reverse=True)):
            match.score += RECENCY_WEIGHT / (1 + rank / 4)
        return _best_first([match for match in matches if match.score >= MIN_COSINE_IN_TIME_RANGE])

    def _candidate_pages(
        self, reference: PageReference, spans: Sequence[TimeRange] | None, now: datetime, *, any_event: bool
    ) -> list[VisitedPage]:
        subject = " ".join(reference.subject)
        if spans is None:
            candidates = self._search.candidates(subject, MAX_CANDIDATE_EPISODES) if subject else []
            candidates += self._search.episodes_during([TimeRange(datetime.min.replace(tzinfo=UTC), now)])
        else:
            candidates = self._search.episodes_during(spans)
        terms = query_terms(subject)
        if not subject and reference.kind:
            markers = set(word_table("recall.page_type_markers")[reference.kind])
            candidates = [stored for stored in candidates if markers & set(stored.words.split())] or candidates
        ranked = [stored for _, stored in self._search.rank(subject, candidates) if stored.start <= to_micros(now)]
        if not subject and (reference.ordinal or 0) > 0:
            ranked.reverse()
        nearest = [stored for stored in ranked if any_event or stored.episode.urls][:MAX_CANDIDATE_EPISODES]
        containing = self._episodes_with_terms(terms, reference.ordinal, None if spans is None else ranked, now)
        episodes = {stored.id: stored.episode.event_ids for stored in (*containing, *nearest)}
        return [
            page
            for episode_id, ids in episodes.items()
            for page in visited_pages_in(episode_id, self._database.events.by_id(ids))
        ]

    def _episodes_with_terms(
        self, terms: list[str], ordinal: int | None, among: list[StoredEpisode] | None, now: datetime
    ) -> list[StoredEpisode]:
        """Returns the episodes in which a single page has all the terms that occur anywhere in the history.

        This is needed for an ordinal, or when a term is unknown and a synonym must stand in for it. The last of a
        thousand such pages, or the one with the synonym, is seldom among the episodes that are closest in meaning.
        """
        table = self._database.episodes
        known = {word for word in terms if table.document_frequency(word)}
        if len(known) < MIN_TERM_COVERAGE * len(terms) or not known or not (ordinal or len(known) < len(terms)):
            return []
        among = table.by_id(table.newest_with_terms(sorted(known), MAX_EPISODES_COMPARED)) if among is None else among
        containing = [stored for stored in among if known <= {*stored.words.split()} and stored.start <= to_micros(now)]
        containing.sort(key=lambda stored: stored.start, reverse=(ordinal or -1) < 0)
        with_page = (
            stored
            for stored in containing[:MAX_EPISODES_SCANNED]
            if any(
                terms_found_in(known, [event]) == known
                for event in self._database.events.by_id(stored.episode.event_ids)
            )
        )
        return list(islice(with_page, MAX_CANDIDATE_EPISODES // 2 if ordinal else None))

    def _relevance(self, subject: list[str], pages: list[VisitedPage], min_cosine: float) -> list[float]:
        """Returns how much each page is about the subject, from 0 (not at all) to about 1."""
        terms = set(query_terms(" ".join(subject)))
        if not terms or not pages:
            return [1.0] * len(pages)
        # A route's URL says "foot" where the user says "walking".
        forms = {term: {term, *singular_words(parse_travel_mode(term) or "")} for term in terms}
        coverages, missing = [], []
        for page in pages:
            on_page = {term for term in terms if forms[term] & page.words}
            in_referrer = (terms & set(index_terms(page.reached_by))) - on_page
            coverages.append((len(on_page) + REFERRER_TERM_WEIGHT * len(in_referrer)) / len(terms))
            missing.append(terms - on_page - in_referrer)
        penalties = self._synonym_penalties(subject, pages, missing)
        promising = sorted(range(len(pages)), key=lambda index: (-coverages[index], penalties[index]))
        promising = promising[:MAX_EMBEDDED_PAGES]
        cosines = dict(zip(promising, self._page_cosines(subject, [pages[index] for index in promising]), strict=True))
        exact_sites = self._sites_with_terms(terms)
        has_exact_match = not all(missing)
        relevances = []
        for index, (page, coverage) in enumerate(zip(pages, coverages, strict=True)):
            cosine = cosines.get(index, 0.0)
            threshold = MIN_COSINE_BESIDE_EXACT if page.event.site in exact_sites and not coverage else min_cosine
            is_about_subject = coverage >= MIN_TERM_COVERAGE or cosine >= threshold
            cap = MAX_SEMANTIC_SCORE_BESIDE_EXACT if coverage and has_exact_match else MAX_SEMANTIC_SCORE
            relevance = max(coverage, min(cosine + coverage / 2, cap)) + cosine / 20 - penalties[index]
            relevances.append(relevance if is_about_subject else 0.0)
        return relevances

    def _page_cosines(self, subject: list[str], pages: list[VisitedPage]) -> list[float]:
        """Returns each page's cosine with the subject: the higher of those with and without its referrer's text."""
        texts = [text for page in pages for text in (page.text, join_unique([page.text, page.reached_by]))]
        cosines = self._search.cosines(" ".join(subject), texts)
        return list(map(max, cosines[::2], cosines[1::2]))

    def _sites_with_terms(self, terms: set[str]) -> set[str]:
        """Returns the sites of the best episodes that contain all the terms."""
        table = self._database.episodes
        episodes = table.by_id(table.search_episodes(sorted(terms), MAX_CANDIDATE_EPISODES))
        return {site for stored in episodes if terms <= set(stored.words.split()) for site in stored.episode.sites}

    def _synonym_penalties(self, subject: list[str], pages: list[VisitedPage], missing: list[set[str]]) -> list[float]:
        """Returns a penalty for each page, by how much better a synonym another page has for a missing term.

        Titles that differ in one word have almost the same embedding, so "gray bed" and "green bed" are compared word
        by word. This applies when no page has all of several terms, and compares the pages that miss exactly one.
        """
        word_by_term = {term: word for word in subject for term in query_terms(word)}
        if len(word_by_term) < 2 or not all(missing):
            return [0.0] * len(pages)
        similarity: dict[int, float] = {}
        for term, word in word_by_term.items():
            substitutes = {
                index: [other for other in content_words(page.name) if singularise(other) not in word_by_term]
                for index, page in enumerate(pages)
                if missing[index] == {term}
            }
            if vocabulary := sorted({other for others in substitutes.values() for other in others})[
                :MAX_EMBEDDED_WORDS
            ]:
                cosines = dict(zip(vocabulary, self._search.cosines(word, vocabulary), strict=True))
                for index, others in substitutes.items():
                    similarity[index] = max([UNRELATED_WORD_COSINE, *(cosines.get(other, 0.0) for other in others)])
        best = max(similarity.values(), default=UNRELATED_WORD_COSINE)
        return [
            min(TIE_MARGIN, SYNONYM_WEIGHT * (best - similarity.get(index, UNRELATED_WORD_COSINE)))
            for index in range(len(pages))
        ]


def _prior_score(reference: PageReference, page: VisitedPage) -> float:
    """Scores how well the page fits everything in the reference except its subject and time."""
    score = (PRIORS_FOR_VIEW if reference.wants_view else PRIORS_FOR_ITEM)[page.page_type] if page.url else 0.0
    if page.later_states:
        score += EARLIER_STATE_PENALTY - page.later_states / 50
    if page.page_type == "side" and set(map(singularise, reference.subject)) & set(word_list("recall.side_pages")):
        score = 0.0
    kinds = {
        kind for kind, markers in word_table("recall.page_type_markers").items() if page.words.intersection(markers)
    }
    if reference.kind and reference.kind not in kinds:
        # Without a subject, the kind is the only clue, so a page of another kind is ruled out.
        score -= KIND_WEIGHT if reference.subject or not kinds else 1
    is_done = reference.activity in page.activities or (
        reference.activity == "search" and bool(page.reached_by or page.choices)
    )
    if reference.activity and is_done == reference.is_negated:
        score -= ACTIVITY_WEIGHT
    if page.event.disliked and reference.activity != "review":
        score += DISLIKED_PENALTY
    return score


def _best_first(matches: list[_PageMatch]) -> list[_PageMatch]:
    return sorted(matches, key=lambda match: (match.score, match.time), reverse=True)


def _boost_nth(matches: list[_PageMatch], ordinal: int | None) -> list[_PageMatch]:
    """Boosts the nth of the tied best pages in time order (-1 is the last). Returns none if there are too few."""
    if not ordinal or not matches:
        return matches
    tied = [match for match in matches if match.score >= matches[0].score - TIE_MARGIN]
    distinct: dict[str, _PageMatch] = {}
    for match in sorted(tied, key=lambda match: match.time, reverse=ordinal < 0):
        distinct.setdefault(match.page.url or match.page.event.id, match)
    if abs(ordinal) > len(distinct):
        return []
    list(distinct.values())[abs(ordinal) - 1].score = matches[0].score + ORDINAL_BOOST
    return _best_first(matches)


def _ranges_around_anchor(time: datetime, anchor: AnchorEvent) -> list[TimeRange]:
    """Returns the time ranges in which to look for the page, nearest first, given the anchor event's local time."""
    zone, days = time.tzinfo or UTC, single_day(time.date())
    if anchor.unit and anchor.direction:
        unit = anchor.unit if anchor.unit.startswith("week") else "day"
        return [to_time_range(shift_date_range(days, unit, anchor.direction, anchor.count), zone)]
    if anchor.unit in ("week", "weekend"):
        monday = time.date() - timedelta(time.weekday())
        first = monday + timedelta(4) if anchor.unit == "weekend" else monday  # a weekend includes its Friday
        return [to_time_range(DateRange(first, monday + timedelta(6)), zone)]
    if anchor.unit == "day":
        return [to_time_range(days, zone)]
    if anchor.unit:  # a part of the day
        margin = timedelta(hours=4)
        return [TimeRange(time - margin, time + margin), to_time_range(days, zone)]
    return [
        TimeRange(
            time if anchor.direction == "after" else time - reach,
            time if anchor.direction == "before" else time + reach,
        )
        for reach in (SESSION_TIMEOUT, timedelta(days=1), timedelta(days=30 if anchor.direction else 7))
    ]
