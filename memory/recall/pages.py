"""The very page that a request points back to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from asusual.core.history import Recalled
from asusual.core.meanings import travel_meaning
from asusual.core.text import singular, stems
from asusual.core.vocabulary import senses, terms
from asusual.memory.gist import joined, stored_terms, telling_words, terms_held, wanted_terms
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.database import to_micros
from asusual.memory.ledger.episodes import StoredEpisode
from asusual.memory.recall.days import Days, one_day
from asusual.memory.recall.pointer import Anchor, Pointer, read_pointer
from asusual.memory.recall.search import ALIKE, LEAST_COSINE, LEAST_COSINE_IN_TIME, LEAST_WORDS, MOST_COMPARED, Search
from asusual.memory.recall.stops import Stop, stops_in
from asusual.memory.segments import IDLE
from asusual.memory.when import Span, points_back, shifted, span_of

MOST_PAGES = 5
MOST_EPISODES = 40
MOST_HOLDERS = 600  # each costs a read of its events
MOST_ANCHORS = 5
MOST_EMBEDDED, MOST_WORDS_EMBEDDED = 80, 400
# The most that a page gets without all of the words. Where another has them all, one with some must not count as alike.
BY_MEANING, BY_MEANING_BESIDE_WHOLE = 0.9, 0.7
# Two unrelated words embed about this alike. A nearer word has to outweigh a newer page.
UNRELATED, SYNONYM_WEIGHT = 0.35, 2.0
# If other pages of the same site have the very words, one without them must be far closer in meaning.
LEAST_COSINE_OF_NAMED = 0.52
# A page found by searching for a thing is about it, though less surely than one that names it.
LED_TO = 0.8
# Beside a subject's 0 to 1: the wrong form loses to the right one, unless that is about something else.
FOR_A_THING = {"thing": 0.0, "view": -0.35, "side": -0.3, "passage": -0.6}
FOR_A_VIEW = {"thing": -0.45, "view": 0.0, "side": -0.55, "passage": -0.6}
# Below it, a page is a passage, or wrong in two ways at once.
LEAST_PRIOR = -0.59
KIND_WEIGHT, DEED_WEIGHT, EARLIER_STATE, SINGLED_OUT, RECENCY = 0.25, 0.3, -0.22, 0.3, 0.06
# Of two pages that match alike, a person goes back to the one that they did not turn down.
DISLIKED = -0.2


@dataclass
class _Match:
    stop: Stop
    score: float
    why: str = ""

    @property
    def time(self) -> datetime:
        return self.stop.event.time


class Pages:
    def __init__(self, ledger: Ledger, search: Search) -> None:
        self._ledger = ledger
        self._search = search

    def meant(self, request: str, now: datetime) -> list[Recalled]:
        if not points_back(request):
            return []
        pointer = read_pointer(request, now)
        matches = self._beside(pointer, pointer.anchor, now) if pointer.anchor else self._find(pointer, now)
        pages: dict[str, Recalled] = {}
        for match in _best(matches):
            local = match.time.astimezone(now.tzinfo)
            seen = f"seen on {local:%A} {local.day} {local:%B %Y at %H:%M}"
            why = f"{match.why}: {seen}" if match.why else seen
            page = Recalled(event=match.stop.event, episode_id=match.stop.episode_id, score=match.score, why=why)
            pages.setdefault(match.stop.url, page)
        return list(pages.values())[:MOST_PAGES]

    def _find(self, pointer: Pointer, now: datetime, *, any_event: bool = False) -> list[_Match]:
        """From the likeliest reading of the time that has such a page, or a later one that has a far better."""
        best: list[_Match] = []
        for spans in pointer.when.readings if pointer.when else [None]:
            matches = self._matches(pointer, spans, now, any_event=any_event)
            if matches and (not best or matches[0].score > best[0].score + ALIKE):
                best = matches
        for match in best:
            match.why = pointer.when.words if pointer.when else ""
        return _placed(best, pointer.place)

    def _beside(self, pointer: Pointer, anchor: Anchor, now: datetime) -> list[_Match]:
        others = _best(self._find(anchor.pointer, now, any_event=True))
        found = []
        for other in [other for other in others if other.score >= others[0].score - ALIKE][:MOST_ANCHORS]:
            for reach, span in enumerate(_around(other.time.astimezone(now.tzinfo), anchor)):
                matches = self._matches(pointer, [span], now)
                if not (pointer.subject and anchor.unit):
                    matches = [match for match in matches if match.stop.url != other.stop.url]
                if not matches:
                    continue
                place = pointer.place or (None if anchor.unit else {"after": 1, "before": -1}.get(anchor.way or ""))
                lead = other.score - others[0].score - ALIKE * reach
                found += [replace(it, score=it.score + lead, why=anchor.words) for it in _placed(matches, place)]
                if matches[0].stop.form == ("view" if pointer.wants_view else "thing"):
                    break
        return found

    def _matches(
        self, pointer: Pointer, spans: Sequence[Span] | None, now: datetime, *, any_event: bool = False
    ) -> list[_Match]:
        stops = [
            stop
            for stop in self._stops(pointer, spans, now, any_event=any_event)
            if (stop.url or any_event)
            and stop.event.time <= now
            and (spans is None or any(start <= stop.event.time < end for start, end in spans))
        ]
        stops = [stop for stop in stops if _prior(pointer, stop) > LEAST_PRIOR]
        fits = self._aboutness(pointer.subject, stops, LEAST_COSINE_IN_TIME if spans else LEAST_COSINE)
        matches = [_Match(stop, fit + _prior(pointer, stop)) for stop, fit in zip(stops, fits, strict=True) if fit]
        for rank, match in enumerate(sorted(matches, key=lambda match: match.time, reverse=True)):
            match.score += RECENCY / (1 + rank / 4)
        return _best([match for match in matches if match.score >= LEAST_COSINE_IN_TIME])

    def _stops(self, pointer: Pointer, spans: Sequence[Span] | None, now: datetime, *, any_event: bool) -> list[Stop]:
        subject = " ".join(pointer.subject)
        if spans is None:
            candidates = self._search.candidates(subject, MOST_EPISODES) if subject else []
            candidates += self._search.during([Span(datetime.min.replace(tzinfo=UTC), now)])
        else:
            candidates = self._search.during(spans)
        wanted = wanted_terms(subject)
        if not subject and pointer.kind:
            marks = set(senses("recall.marks")[pointer.kind])
            candidates = [stored for stored in candidates if marks & set(stored.words.split())] or candidates
        ranked = [stored for _, stored in self._search.rank(subject, candidates) if stored.start <= to_micros(now)]
        if not subject and (pointer.place or 0) > 0:
            ranked.reverse()
        nearest = [stored for stored in ranked if any_event or stored.episode.urls][:MOST_EPISODES]
        holders = self._holding(wanted, pointer.place, None if spans is None else ranked, now)
        episodes = {stored.id: stored.episode.event_ids for stored in (*holders, *nearest)}
        return [stop for id, ids in episodes.items() for stop in stops_in(id, self._ledger.events.by_id(ids))]

    def _holding(
        self, wanted: list[str], place: int | None, among: list[StoredEpisode] | None, now: datetime
    ) -> list[StoredEpisode]:
        """The episodes in which one page has all of the words that the history knows.

        The last of a thousand such pages, or the one with a synonym of an unknown word, is seldom among the episodes
        that are closest in meaning.
        """
        table = self._ledger.episodes
        known = {word for word in wanted if table.holding(word)}
        if len(known) < LEAST_WORDS * len(wanted) or not known or not (place or len(known) < len(wanted)):
            return []
        among = table.by_id(table.newest_with(sorted(known), MOST_COMPARED)) if among is None else among
        holders = [stored for stored in among if known <= {*stored.words.split()} and stored.start <= to_micros(now)]
        holders.sort(key=lambda stored: stored.start, reverse=(place or -1) < 0)
        with_page = (
            stored
            for stored in holders[:MOST_HOLDERS]
            if any(terms_held(known, [it]) == known for it in self._ledger.events.by_id(stored.episode.event_ids))
        )
        return list(islice(with_page, MOST_EPISODES // 2 if place else None))

    def _aboutness(self, subject: list[str], stops: list[Stop], least_cosine: float) -> list[float]:
        """From 0, for a page about something else, to about 1."""
        wanted = set(wanted_terms(" ".join(subject)))
        if not wanted or not stops:
            return [1.0] * len(stops)
        # A route's address says "foot" where its user says "walking".
        forms = {word: {word, *stems(travel_meaning(word) or "")} for word in wanted}
        own = [{word for word in wanted if forms[word] & stop.words} for stop in stops]
        led = [wanted & set(stored_terms(stop.reached_by)) - words for stop, words in zip(stops, own, strict=True)]
        shares = [(len(words) + LED_TO * len(more)) / len(wanted) for words, more in zip(own, led, strict=True)]
        lacking = [wanted - words - more for words, more in zip(own, led, strict=True)]
        behind = self._behind_in_synonyms(subject, stops, lacking)
        likeliest = sorted(range(len(stops)), key=lambda at: (-shares[at], behind[at]))[:MOST_EMBEDDED]
        texts = [text for at in likeliest for text in (stops[at].text, joined([stops[at].text, stops[at].reached_by]))]
        near = self._search.cosines(" ".join(subject), texts)
        cosines = dict(zip(likeliest, map(max, near[::2], near[1::2]), strict=True))
        holders = self._ledger.episodes.by_id(self._ledger.episodes.match(sorted(wanted), MOST_EPISODES))
        named_on = {site for stored in holders if wanted <= set(stored.words.split()) for site in stored.episode.sites}
        fits = []
        for at, share in enumerate(shares):
            cosine = cosines.get(at, 0.0)
            least = LEAST_COSINE_OF_NAMED if stops[at].event.site in named_on and not share else least_cosine
            is_about = share >= LEAST_WORDS or cosine >= least
            most = BY_MEANING_BESIDE_WHOLE if share and not all(lacking) else BY_MEANING
            fit = max(share, min(cosine + share / 2, most)) + cosine / 20 - behind[at]
            fits.append(fit if is_about else 0.0)
        return fits

    def _behind_in_synonyms(self, subject: list[str], stops: list[Stop], lacking: list[set[str]]) -> list[float]:
        """For each page that lacks just one of several words: how much nearer another page's word comes to it.

        Whole titles that differ in one word embed almost alike, so "gray bed" is told from "green bed" word by word.
        """
        said = {term: word for word in subject for term in wanted_terms(word)}
        nearness: dict[int, float] = {}
        for term in said if len(said) > 1 and all(lacking) else ():
            others = {
                at: [word for word in telling_words(stops[at].name) if singular(word) not in said]
                for at, missing in enumerate(lacking)
                if missing == {term}
            }
            if vocabulary := sorted({word for its in others.values() for word in its})[:MOST_WORDS_EMBEDDED]:
                cosines = dict(zip(vocabulary, self._search.cosines(said[term], vocabulary), strict=True))
                nearness |= {at: max([UNRELATED, *(cosines.get(w, 0.0) for w in its)]) for at, its in others.items()}
        best = max(nearness.values(), default=UNRELATED)
        return [min(ALIKE, SYNONYM_WEIGHT * (best - nearness.get(at, UNRELATED))) for at in range(len(stops))]


def _prior(pointer: Pointer, stop: Stop) -> float:
    """How well the page fits all that is said of it but its subject and its time."""
    score = (FOR_A_VIEW if pointer.wants_view else FOR_A_THING)[stop.form] if stop.url else 0.0
    if stop.later_states:
        score += EARLIER_STATE - stop.later_states / 50
    if stop.form == "side" and set(map(singular, pointer.subject)) & set(terms("recall.side_pages")):
        score = 0.0
    kinds = {kind for kind, marks in senses("recall.marks").items() if stop.words.intersection(marks)}
    if pointer.kind and pointer.kind not in kinds:
        # With no subject, the kind is all there is to go by.
        score -= KIND_WEIGHT if pointer.subject or not kinds else 1
    is_done = pointer.deed in stop.deeds or (pointer.deed == "search" and bool(stop.reached_by or stop.choices))
    if pointer.deed and is_done == pointer.undone:
        score -= DEED_WEIGHT
    if stop.event.disliked and pointer.deed != "review":
        score += DISLIKED
    return score


def _best(matches: list[_Match]) -> list[_Match]:
    return sorted(matches, key=lambda match: (match.score, match.time), reverse=True)


def _placed(matches: list[_Match], place: int | None) -> list[_Match]:
    """Lifts the first, the second or the last of the pages that match alike. None match if there is no such one."""
    if not place or not matches:
        return matches
    alike = [match for match in matches if match.score >= matches[0].score - ALIKE]
    distinct: dict[str, _Match] = {}
    for match in sorted(alike, key=lambda match: match.time, reverse=place < 0):
        distinct.setdefault(match.stop.url or match.stop.event.id, match)
    if abs(place) > len(distinct):
        return []
    list(distinct.values())[abs(place) - 1].score = matches[0].score + SINGLED_OUT
    return _best(matches)


def _around(time: datetime, anchor: Anchor) -> list[Span]:
    """Where to look for the page, given the other event's local time; nearest first."""
    zone, days = time.tzinfo or UTC, one_day(time.date())
    if anchor.unit and anchor.way:
        unit = anchor.unit if anchor.unit.startswith("week") else "day"
        return [span_of(shifted(days, unit, anchor.way, anchor.count), zone)]
    if anchor.unit in ("week", "weekend"):
        monday = time.date() - timedelta(time.weekday())
        return [span_of(Days(monday + timedelta(4 if anchor.unit == "weekend" else 0), monday + timedelta(6)), zone)]
    if anchor.unit:
        hours = timedelta(hours=4)
        return (
            [span_of(days, zone)] if anchor.unit == "day" else [Span(time - hours, time + hours), span_of(days, zone)]
        )
    return [
        Span(time if anchor.way == "after" else time - reach, time if anchor.way == "before" else time + reach)
        for reach in (IDLE, timedelta(days=1), timedelta(days=30 if anchor.way else 7))
    ]
