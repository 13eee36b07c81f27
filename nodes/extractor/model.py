"""A model reads the request, on top of the counted evidence. Code keeps only what the evidence bears out."""

from asusual.core.constraints import Constraint, Evidence, Intent, Need, Request, Resolution
from asusual.core.habits import Kind
from asusual.core.roles import Extractor
from asusual.core.sites import on_site, site_of
from asusual.core.text import mentions, stems, words
from asusual.nodes.common.choices import as_known, same_choice
from asusual.nodes.common.habits import STRONG, candidates_of, direction_of, from_habit, habits_at, is_firm
from asusual.nodes.common.vetoes import is_vetoed
from asusual.nodes.extractor.answers import read_answer
from asusual.nodes.extractor.draft import Draft
from asusual.nodes.extractor.model_evidence import Candidate, Dossier
from asusual.nodes.extractor.model_reply import Addition, Reading
from asusual.nodes.extractor.model_support import constraint_of
from asusual.nodes.extractor.whereabouts import from_lead
from asusual.nodes.reading.allusions import sort_of
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions

SYSTEM = instructions(__file__, "model.md")
_SITE_EVIDENCE = 4
_KEYED: tuple[Kind, ...] = ("attribute", "filter", "mode", "location")


class ModelExtractor:
    def __init__(self, chat: Chat, base: Extractor) -> None:
        self._chat, self._base = chat, base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        counted = await self._base.extract(request, evidence)
        dossier = Dossier(request, evidence, counted)
        if request.needs:
            return await self._look_up(request.needs[-1], dossier)
        reading = await self._chat.attempt(SYSTEM, dossier.prompt, Reading)
        return _Settling(dossier, reading).resolution() if reading else counted

    async def _look_up(self, need: Need, dossier: Dossier) -> Resolution:
        """In mid-run the rest is settled already, and what the model left out then must not come back."""
        counted = dossier.counted
        found = [each for each in counted.constraints if each.source != "request" and _is_about(need, each.key)]
        questions = [each for each in counted.questions if _is_about(need, each.key or "")]
        if not found and questions and dossier.events:
            options = f", one of: {clip(' | '.join(need.options), 400)}" if need.options else ""
            asking = f'\nA page now asks for "{clip(need.key, 80)}"{options}. Give only that, with it as key and words.'
            reading = await self._chat.attempt(SYSTEM, lambda share: dossier.prompt(share) + asking, Reading)
            if reading:
                found = [c for c in _Settling(dossier, reading).resolution().constraints if _is_about(need, c.key)]
        sites = [each for each in counted.constraints if each.kind == "site"]
        return Resolution(intent=counted.intent, constraints=[*sites, *found], questions=[] if found else questions)


def _is_about(need: Need, key: str) -> bool:
    return mentions(need.key, key) or mentions(key, need.key) or same_choice("attribute", need.key, "attribute", key)


class _Settling:
    """What the request states beats the user's edits, which beat inference: each is added in that order."""

    def __init__(self, dossier: Dossier, reading: Reading) -> None:
        self.dossier, self.reading, self.request = dossier, reading, dossier.request
        self.draft = Draft(self.request)
        self.required = [dossier.candidates[alias] for alias in reading.required if alias in dossier.candidates]
        self.optional = [dossier.candidates[alias] for alias in reading.optional if alias in dossier.candidates]
        self.added = [(addition, self._supported(addition)) for addition in reading.add]
        self.site = self._settle_site()
        self.draft.choices = next((notes.choices for notes in dossier.evidence.sites if notes.site == self.site), [])
        self.habits = habits_at(self.site, dossier.evidence.habits)

    def resolution(self) -> Resolution:
        draft, reading = self.draft, self.reading
        answered = [each for each in self.dossier.counted.constraints if each.answered]
        wanted = [*answered, *filter(None, (self._in_known_terms(each) for _, each in self.added if each))]
        wanted += filter(None, (self._kept(each, hard=True) for each in self.required))
        for constraint in sorted(wanted, key=lambda each: ("request", "user", "history").index(each.source)):
            self._add(constraint)
        for addition, supported in self.added:
            if supported is None:
                self._ask_instead(addition)
        for query in reading.ask:
            if not draft.settles(query.kind, query.key):
                options = [Constraint(kind=query.kind, key=query.key, value=option) for option in query.options]
                draft.ask(query.kind, query.key, query.text, options)
        self._apply_overlooked_answers()
        unspoken = filter(None, (self._kept(each, hard=False) for each in self.optional))
        for soft in [each for each in unspoken if not draft.settles(each.kind, each.key)]:
            # A habit of narrowing lists could hide the one item that is wanted.
            if not (self._intent().named and soft.kind in ("filter", "attribute", "sort") and soft.source != "request"):
                self._add(soft)
        self._add_direction()
        return Resolution(intent=self._intent(), constraints=draft.constraints, questions=draft.questions)

    def _intent(self) -> Intent:
        reading, kinds = self.reading, {each.kind for each in self.draft.constraints}
        goal = "other" if reading.goal == "research" else reading.goal
        if goal in ("list", "open") and "terminal_action" in kinds:
            goal = "act"
        if goal == "revisit" and "episode" not in kinds and reading.subject:
            goal = "other"
        return Intent(
            goal=goal,
            summary=" ".join(self.request.text.split()),
            subject=reading.subject.strip(),
            pick=reading.pick or 1,
            named=reading.pick == 0 and goal in ("open", "act", "other"),
            question=reading.question.strip() or None,
            report=reading.goal == "research",
        )

    def _add(self, new: Constraint) -> None:
        """One key may hold several values from one source, such as two amenities. A rival for it may not."""
        for old in self.draft.constraints:
            if same_choice(new.kind, new.key, old.kind, old.key):
                several = new.kind in ("attribute", "filter") and (new.source == old.source or new.op == "not")
                if not several or self._corrects(old, new) or _same_value(new, old):
                    return
        self.draft.add(new)

    def _corrects(self, old: Constraint, new: Constraint) -> bool:
        """Two bounds under one name, unless counting found both: a hotel has a class and a guests' score."""
        counted = [each.describe() for each in self.dossier.counted.constraints]
        same_bound = new.op == old.op and new.op in ("lte", "gte", "between")
        one_scale = stems(new.key) == stems(old.key) or sort_of(new.key) != "rating"
        return same_bound and one_scale and not (old.describe() in counted and new.describe() in counted)

    def _add_direction(self) -> None:
        """The model is shown a sort and its direction as one candidate."""
        sort = next((each for each in self.draft.constraints if each.kind == "sort"), None)
        habit = next((each for each in self.habits if sort and each.id == sort.habit_id), None)
        if sort and habit and (direction := direction_of(habit, self.habits)):
            self.draft.add(from_habit(direction, hard=sort.hard))

    def _supported(self, addition: Addition) -> Constraint | None:
        events = self.dossier.events
        return constraint_of(addition, self.request, [events[alias] for alias in addition.cites if alias in events])

    def _in_known_terms(self, constraint: Constraint) -> Constraint | None:
        """An inference gives way to the user's edit of that habit, and to the counts if they say the same."""
        for habit in self.habits if constraint.source == "history" else []:
            same_key = same_choice(constraint.kind, constraint.key, habit.kind, habit.key)
            same_value = _same_value(constraint, from_habit(habit, hard=True))
            edited = habit.source == "user" and habit.scope != "topic"
            if habit.enabled and same_key and (edited or same_value):
                return from_habit(habit, hard=True)
        if is_vetoed(constraint, self.habits):
            self.draft.ask(constraint.kind, constraint.key, f"Which {constraint.key} do you want?")
            return None
        return as_known(constraint, self.draft.choices)

    def _kept(self, candidate: Candidate, *, hard: bool) -> Constraint | None:
        constraint, habit = candidate.constraint, candidate.habit
        if habit and not candidate.proposed:
            if hard and habit.split:
                text = f"Your history does not settle your usual {habit.key.lower()}. Which do you want?"
                self.draft.ask(habit.kind, habit.key, text, candidates_of(habit), habit.id)
                return None
            if not hard and not (is_firm(habit, STRONG) and habit in self.habits):
                return None
            if not (habit.site and self.site and on_site(self.site, [habit.site])):
                constraint = as_known(constraint.model_copy(update={"via": None}), self.draft.choices)
        return constraint.model_copy(update={"hard": hard or constraint.source == "request" or habit is None})

    def _ask_instead(self, addition: Addition) -> None:
        """The request does call for something here, so a value that was dropped must not pass in silence."""
        key = addition.key.strip()
        if key and mentions(self.request.text, addition.words) and not self.draft.settles(addition.kind, key):
            self.draft.ask(addition.kind, key, f'What {key} do you mean by "{addition.words}"?')

    def _apply_overlooked_answers(self) -> None:
        """In a free task an answer may be no constraint at all, such as what to write: the policy reads those."""
        used = " ".join([self.reading.subject, *(each.describe() for each in self.draft.constraints)])
        for id, answer in self.request.answers.items() if self.reading.goal not in ("other", "research") else []:
            prefix, _, key = id.replace("-", " ").partition(" ")
            kind = next((kind for kind in _KEYED if kind == prefix), None)
            if kind and key and not mentions(used, answer) and not self.draft.settles(kind, key):
                for each in read_answer(answer, Constraint(kind=kind, key=key, value=""), [], self.draft.choices):
                    self.draft.add(each)

    def _settle_site(self) -> str | None:
        draft, counted = self.draft, self.dossier.counted
        chosen = [*(each.constraint for each in self.required), *(each for _, each in self.added if each)]
        page = next((each for each in chosen if each.kind == "episode"), None)
        given = [each for each in counted.constraints if each.kind == "site" and each.source != "history"]
        found = [each for host in self.reading.sites if (each := self._site(site_of(host) or ""))]
        if page and (host := site_of(str(page.value))):
            found = [page.model_copy(update={"kind": "site", "key": "site", "value": host, "title": None})]
        elif given and (self.request.start_url or "site" in self.request.answers or not found):
            found = given
        if len(found) > 1:
            draft.add(found[0].model_copy(update={"op": "in", "value": [str(each.value) for each in found]}))
        elif found:
            draft.add(found[0])
        elif self.reading.goal not in ("other", "research") or any(each.kind == "site" for each in self.reading.ask):
            leads = [from_lead(lead) for lead in self.dossier.evidence.leads]
            draft.ask("site", "site", "Which site should I use?", leads)
        value = next((each.value for each in draft.constraints if each.kind == "site"), None)
        return None if value is None else str(value[0] if isinstance(value, list) else value)

    def _site(self, host: str) -> Constraint | None:
        """None for a site that is only the model's own idea."""
        dossier = self.dossier
        earlier = self.request.previous.constraints if self.request.previous else []
        known = [*dossier.counted.constraints, *map(from_lead, dossier.evidence.leads), *earlier]
        if same := next((each for each in known if each.kind == "site" and each.value == host), None):
            return same
        site = Constraint(kind="site", key="site", value=host, source="request", why="you said so")
        names = [name for name in host.partition(":")[0].replace("-", "").split(".")[:-1] if name.isalnum()]
        name, said = max(names, key=len, default=""), words(self.request.text)
        runs = {"".join(said[start : start + length]) for start in range(len(said)) for length in (1, 2, 3)}
        if host and (host in self.request.text.lower() or (name in runs and not name.isdigit())):
            return site
        ids = [event.id for event in dossier.events.values() if event.site == host]
        grounds = {
            "source": "history",
            "evidence": ids[:_SITE_EVIDENCE],
            "why": "where you did the most similar things",
        }
        site = site.model_copy(update=grounds | {"confidence": round(len(ids) / (len(ids) + 1), 2)})
        return site if ids and not is_vetoed(site, dossier.evidence.habits) else None


def _same_value(one: Constraint, other: Constraint) -> bool:
    return one.op == other.op and [*map(stems, one.texts)] == [*map(stems, other.texts)]
