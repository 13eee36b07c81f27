"""Formats a request and its evidence for the extractor's model, and records what each alias stands for.

The aliases are h1… for habits, t1… for trails, e1… for lines of events, k1… for skills, and p1… for the constraints of
the previous request.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from asusual.core.constraints import Constraint, Evidence, Request
from asusual.core.events import Event
from asusual.core.habits import ConstraintValue, Habit
from asusual.core.history import EpisodeTrail
from asusual.core.text.strings import truncate_line
from asusual.memory.habits.purchases import is_favourite_habit
from asusual.memory.things.titles import thing_title
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.nodes.common.event_text import format_request
from asusual.nodes.common.habits import constraint_from_habit, find_sort_direction
from asusual.nodes.common.prompts.skills import format_skills, skills_by_alias
from asusual.nodes.common.prompts.trails import (
    MAX_LABEL_CHARS,
    MAX_TYPED_TEXT_CHARS,
    format_event_action,
    format_event_url,
    render_trails,
)
from asusual.nodes.extractor.history_questions import format_entries_section
from asusual.tools.chat.prompting import format_section, join_lines, take_lines_within

# Enough for about fifteen episodes with controls, or sixty single records.
MAX_TRAILS_CHARS = 9_000
MAX_HABITS_CHARS = 3_000
MAX_PURCHASES_CHARS = 3_000
MAX_ENTRIES_CHARS = 8_000
MAX_RECURRING_CHARS = 2_000
MAX_SKILLS_CHARS = 3_000
MAX_SKILLS = 6
MAX_CHOICES_CHARS = 1_200
MAX_SITES_CHARS = 900
MAX_CHOICE_LINE_CHARS = 240
MAX_SITES_WITH_CHOICES = 2
MAX_TOPICS = 4
MAX_RIVALS = 3

_PURCHASES_HEADING = "Purchases that may be of the request's kind, newest first"


def has_history(evidence: Evidence) -> bool:
    return bool(evidence.trails or evidence.events or evidence.habits or evidence.pages or evidence.other_sites)


def has_real_rival(habit: Habit) -> bool:
    """Returns whether a learned habit is really split between values.

    Counting can file two different choices under one key. A rival that was chosen through a different kind of control
    and a different parameter is such a choice, and does not count.
    """
    via = habit.via
    rival_via = habit.rivals[0].via if habit.rivals else None
    is_other_choice = (
        via and rival_via and via.role != rival_via.role and (via.param is None or via.param != rival_via.param)
    )
    return habit.split and habit.source != "user" and not is_other_choice


class ExtractorPrompt:
    """The prompt's `text`, and the tables that map its aliases back to the evidence.

    `share` scales the character budget of each section.
    """

    def __init__(self, request: Request, evidence: Evidence, share: float = 1.0) -> None:
        self.request = request
        self.evidence = evidence
        self.habits: dict[str, Habit] = {}
        self.skills = skills_by_alias(evidence.skills[:MAX_SKILLS])
        self.previous_constraints: dict[str, Constraint] = {}
        self.lines: dict[str, list[Event]] = {}
        self.trails: dict[str, EpisodeTrail] = {}
        """Each trail under its own alias, and under the alias of each of its lines."""
        self.repeats: dict[str, list[Event]] = {}
        """For an event's id, one event for each other time that the same thing was done."""
        self.text = self._render(share)

    def _render(self, share: float) -> str:
        """Returns the text, and fills the alias tables as it goes.

        The order matters: the trails are numbered first, and later sections depend on the lines registered so far.
        """

        def section(heading: str, lines: Iterable[str], max_chars: int) -> str:
            return format_section(heading, take_lines_within(lines, max_chars * share))

        trails = self._trail_lines(round(MAX_TRAILS_CHARS * share))
        sites = ", ".join(take_lines_within(self._site_lines(), MAX_SITES_CHARS * share))
        return join_lines(
            sites and f"Sites, likeliest first, with their numbers of events: {sites}",
            section("Habits", self._habit_lines(), MAX_HABITS_CHARS),
            section("Switched off by the user, so not to be inferred", self._disabled_lines(), MAX_SITES_CHARS),
            section("Values that sites are known to take", self._choice_lines(), MAX_CHOICES_CHARS),
            format_section("Trails", trails),
            section(_PURCHASES_HEADING, self._purchase_lines(), MAX_PURCHASES_CHARS),
            section("Steps that recur, also outside those trails", self._recurring_lines(), MAX_RECURRING_CHARS),
            section("Skills", format_skills(list(self.skills.values())), MAX_SKILLS_CHARS),
            self._pages_line(),
            format_entries_section(self.request, self.evidence.entries, MAX_ENTRIES_CHARS * share),
            format_section("What the last request settled (cite what still applies)", self._previous_request_lines()),
            self._search_line(),
            format_request(self.request),
        )

    def shown_events(self) -> list[Event]:
        return [event for events in self.lines.values() for event in events]

    def cited_events(self, aliases: Sequence[str]) -> list[Event]:
        """Returns the events behind the aliases: a whole trail for a trail, and for a habit the lines that show it."""
        cited = []
        for alias in aliases:
            if alias in self.habits:
                evidence_ids = set(self.habits[alias].evidence)
                for events in self.lines.values():
                    if any(event.id in evidence_ids for event in events):
                        cited += events
            elif alias in self.trails or alias in self.lines:
                cited += self.lines.get(alias) or self.trails[alias].events
        return cited

    def _site_order(self) -> list[str | None]:
        return [notes.site for notes in (*self.evidence.sites, *self.evidence.other_sites)]

    def _add_line(self, events: list[Event], repeats: list[Event]) -> str:
        """Registers a line of events, and returns its alias."""
        alias = f"e{len(self.lines) + 1}"
        self.lines[alias] = events
        self.repeats |= {event.id: repeats for event in events if len(repeats) >= len(self.repeats.get(event.id, []))}
        return alias

    def _trail_lines(self, max_chars: int) -> list[str]:
        evidence = self.evidence
        # A custom retriever may supply only pages and single events. Each is then shown as a trail of one event.
        in_trails = {event.id for trail in evidence.trails for event in trail.events}
        loose = [*(page.event for page in evidence.pages), *([] if evidence.trails else evidence.events)]
        singles = {
            event.id: EpisodeTrail(episode_id="", events=[event]) for event in loose if event.id not in in_trails
        }
        shown = render_trails([*singles.values(), *evidence.trails], self.request.now, max_chars)
        # The trails were chosen by rank, but are listed by site and time, so that a change of habit is visible.
        sites = list(dict.fromkeys([*self._site_order(), *(rendered.trail.events[0].site for rendered in shown)]))
        shown.sort(key=lambda rendered: (sites.index(rendered.trail.events[0].site), rendered.trail.events[0].time))
        lines, number = [], 0
        for rendered in shown:
            if len(rendered.lines) > 1:
                number += 1
                self.trails[f"t{number}"] = rendered.trail
                lines.append(f"t{number} {rendered.heading}")
            for line in rendered.lines:
                if not line.events:
                    lines.append(line.text)
                    continue
                alias = self._add_line(line.events, rendered.trail.repeats)
                self.trails[alias] = rendered.trail
                lines.append(
                    f"{alias} {line.text}" if len(rendered.lines) > 1 else f"{alias} {rendered.heading} {line.text}"
                )
        return lines

    def _recurring_lines(self) -> Iterator[str]:
        """Yields the recurring steps, except those whose days are all covered by the lines already shown."""
        shown_days = {
            (event.site, event.time.date()) for line in (*self.lines.values(), *self.repeats.values()) for event in line
        }
        for last, *earlier in self.evidence.recurring:
            if not shown_days.issuperset((event.site, event.time.date()) for event in (last, *earlier)):
                title = "" if last.target else truncate_line(last.title or "", MAX_LABEL_CHARS)
                step = " ".join(filter(None, [format_event_url(last) or last.site, title, format_event_action(last)]))
                day = f"{last.time.astimezone(self.request.now.tzinfo):%Y-%m-%d}"
                yield f"{self._add_line([last], earlier)} on {len(earlier) + 1} days, last {day}: {step}"

    def _purchase_lines(self) -> Iterator[str]:
        """Yields one line for each product, so that one bought every week leaves room for the others."""
        products: defaultdict[tuple[object, ...], list[Event]] = defaultdict(list)
        for event in reversed(self.evidence.things):
            products[event.site, thing_title(event), event.shows_preference].append(event)
        for events in products.values():
            last, prices = events[0], {event.price for event in events if event.price}
            when = f"{last.time.astimezone(self.request.now.tzinfo):%Y-%m-%d}"
            title = truncate_line(thing_title(last), 2 * MAX_LABEL_CHARS)
            parts = [
                self._add_line(events, []),
                when if len(events) == 1 else f"{len(events)} times, last {when}",
                f"on {truncate_line(last.site or 'no site', MAX_LABEL_CHARS)}:",
                format_event_action(last.model_copy(update={"text": title, "title": None})),
                f"(paid from {min(prices):.10g} to {max(prices):.10g})" if len(prices) > 1 else "",
                "(by the agent and not the user)" if last.by_agent else "",
            ]
            yield " ".join(filter(None, parts))

    def _site_lines(self) -> Iterator[str]:
        if not has_history(self.evidence):
            return
        for notes in (*self.evidence.sites, *self.evidence.other_sites):
            yield truncate_line(f"{notes.site} {notes.title or ''} ({notes.events})", MAX_LABEL_CHARS)

    def _habit_lines(self) -> Iterator[str]:
        order = self._site_order()
        order.insert(1, None)  # habits for any site come right after those of the likeliest site
        habits = [habit for habit in self.evidence.habits if habit.enabled and habit.key != SORT_DIRECTION_KEY]
        # Favourites were counted again for this subject. Leave out those whose count came out the same.
        habits = [*(habit for habit in self.evidence.favourites or [] if not _is_among(habit, habits)), *habits]
        rank = {site: place for place, site in enumerate(order)}
        habits.sort(key=lambda habit: (rank.get(habit.site, len(rank)), habit.source != "user", -habit.confidence))
        for number, habit in enumerate(habits, 1):
            self.habits[f"h{number}"] = habit
            notes = truncate_line("; ".join(self._habit_notes(habit)), MAX_TYPED_TEXT_CHARS)
            yield f"h{number} {_format_habit(habit)} ({notes})"

    def _habit_notes(self, habit: Habit) -> Iterator[str]:
        if habit.source == "user":
            origin = f"the user said “{habit.said}”" if habit.said else "set by the user"
            yield f"{origin}, which beats the trails"
        elif is_favourite_habit(habit):
            among = "on any subject" if habit in self.evidence.habits else "among those on this subject"
            yield f"{habit.support} of {habit.chances} days, {among}"
        elif habit.chances:
            yield f"{habit.support} of {habit.chances} times{' that one was chosen' if habit.occasional else ' lately'}"
        if habit.required:
            yield "wanted even if unspoken"
        if habit.scope == "topic" and habit.topics:
            yield f"for {', '.join(habit.topics[:MAX_TOPICS])}"
        if direction := find_sort_direction(habit, self.evidence.habits):
            yield f"the list ends up in {direction.value} order"
        if habit.rivals and habit.source != "user":
            rivals = ", ".join(f"{_format_value(rival.value)} ×{rival.support}" for rival in habit.rivals[:MAX_RIVALS])
            yield f"{'split with' if has_real_rival(habit) else 'at other times'} {rivals}"

    def _disabled_lines(self) -> Iterator[str]:
        return (_format_habit(habit) for habit in self.evidence.habits if not habit.enabled and not habit.deleted)

    def _choice_lines(self) -> Iterator[str]:
        with_choices = [notes for notes in (*self.evidence.sites, *self.evidence.other_sites) if notes.choices]
        shown = {event.site for event in self.shown_events()} | set(self._site_order()[:1])
        for notes in [notes for notes in with_choices if notes.site in shown][:MAX_SITES_WITH_CHOICES]:
            by_key = defaultdict(list)
            for choice in notes.choices:
                by_key[f"{choice.kind} {choice.key}"].append(
                    _format_value(choice.value) + (" (default)" if choice.default else "")
                )
            for key, values in by_key.items():
                yield truncate_line(f"{notes.site} {key}: {' | '.join(values)}", MAX_CHOICE_LINE_CHARS)

    def _pages_line(self) -> str:
        alias_of = {event.id: alias for alias, events in reversed(self.lines.items()) for event in events}
        aliases = [alias_of[page.event.id] for page in self.evidence.pages if page.event.id in alias_of]
        return f"Pages that match by date and words, perhaps wrongly: {', '.join(aliases)}" if aliases else ""

    def _previous_request_lines(self) -> Iterator[str]:
        if (previous := self.request.previous) is None:
            return
        yield truncate_line(
            previous.intent.model_dump_json(exclude_defaults=True, exclude={"summary"}), MAX_TYPED_TEXT_CHARS
        )
        if previous.report:
            yield "It gave a report. A request to change, extend or explain that has the goal research."
        final_urls = [previous.final_url] if previous.final_url else []
        pages = [Constraint(kind="episode", key="page it ended on", value=url, source="request") for url in final_urls]
        for number, constraint in enumerate([*previous.constraints, *pages], 1):
            self.previous_constraints[f"p{number}"] = constraint
            yield truncate_line(f"p{number} {constraint.kind} {constraint.describe()}", MAX_CHOICE_LINE_CHARS)

    def _search_line(self) -> str:
        if not has_history(self.evidence):
            return ""
        done = [
            truncate_line(search.model_dump_json(exclude_defaults=True), MAX_CHOICE_LINE_CHARS)
            for search in self.request.searches
        ]
        may_search = self.request.may_search and not self.request.needs
        return join_lines(
            format_section("Searched already", done),
            "The history may hold more: `search` is offered." if may_search else "No further search is offered.",
        )


def _is_among(habit: Habit, habits: Sequence[Habit]) -> bool:
    return any((other.id, other.value, other.chances) == (habit.id, habit.value, habit.chances) for other in habits)


def _format_value(value: ConstraintValue) -> str:
    return " or ".join(Constraint(kind="attribute", key="", value=value).texts)


def _format_habit(habit: Habit) -> str:
    described = constraint_from_habit(habit, hard=False).describe()
    return truncate_line(f"{habit.site or 'any site'} {habit.kind} {described}", MAX_TYPED_TEXT_CHARS)
