"""Plans a report: the searches, the pages to read, and the actions that the user may tick."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.documents import Document, Inference
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.report import GROUP_NAMES, ActionGroup, Report
from asusual.core.research import Research
from asusual.nodes.research.prompts import report_lines, request_lines
from asusual.nodes.research.steps import FOLLOW_UP, browser_steps, constraint_action, search_step
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section, within

PLANNING = instructions(__file__, "planning.md")
FOLLOWING_UP = instructions(__file__, "follow_up.md")
OWN_ACTIONS = instructions(__file__, "own_actions.md")
MOST_TICKED = 6  # more than a short report can carry out well
PROFILE_ROOM, TITLES_ROOM = 12_000, 2_000

Id = Annotated[str, Field(max_length=6)]
Terms = Annotated[str, Field(max_length=100)]


class ProposedAction(BaseModel):
    text: str = Field(max_length=300)
    group: ActionGroup = "content"
    entry: Id = ""
    search: Terms = ""
    recommended: bool = False


class ResearchPlan(BaseModel):
    searches: list[Terms] = Field(default_factory=list, max_length=3)
    since_year: int = 0
    own_documents_only: bool = False
    actions: list[ProposedAction] = Field(default_factory=list, max_length=16)


class FollowUpPlan(BaseModel):
    revises: bool
    group: ActionGroup = "content"
    searches: list[Terms] = Field(default_factory=list, max_length=3)
    since_year: int = 0
    overrides: list[Id] = Field(default_factory=list, max_length=16)


class ActionSearch(BaseModel):
    id: Id
    group: ActionGroup = "content"
    search: Terms = ""


class ActionSearches(BaseModel):
    actions: list[ActionSearch] = Field(max_length=24)


class ResearchPlanner:
    """`profile` holds only the entries that are switched on."""

    def __init__(
        self, chat: Chat, job: Job, documents: Sequence[Document], profile: Sequence[Inference], *, has_scholar: bool
    ) -> None:
        self._chat, self._job, self._documents, self._has_scholar = chat, job, documents, has_scholar
        self._entries = {f"e{number}": entry for number, entry in enumerate(profile, 1)}

    async def plan(self) -> Research | None:
        """None if the model gives no answer."""
        previous = self._job.request.previous
        if previous and (report := previous.report):
            wish = await self._chat.attempt(
                FOLLOWING_UP, lambda share: self._follow_up_prompt(report, share), FollowUpPlan
            )
            if wish is None or wish.revises:
                return self._revision(report, wish) if wish else None
        proposal = await self._chat.attempt(PLANNING, self._prompt, ResearchPlan)
        if proposal is None:
            return None
        job = self._job
        # With no scholarly service, the browser is the only way to sources from outside.
        browsing = browser_steps(job, search_web=not (self._has_scholar or proposal.own_documents_only))
        actions = [*_constraint_actions(job.constraints), *self._actions(proposal.actions)]
        return Research(
            plan=_plan(proposal.searches or [job.intent.subject or job.request.text], browsing, actions),
            question=job.request.text,
            since_year=self._year(proposal.since_year),
            own_documents_only=proposal.own_documents_only,
        )

    def _prompt(self, share: float) -> str:
        entries = (
            f"{alias} ({entry.dimension.replace('_', ' ')}, {entry.why}) {clip(entry.text, 500)}"
            for alias, entry in self._entries.items()
        )
        titles = (f"- {clip(document.title, 160)}" for document in self._documents)
        return joined(
            request_lines(self._job.request),
            section("The user's own documents", within(titles, TITLES_ROOM * share)),
            section("Profile", within(entries, PROFILE_ROOM * share)),
        )

    def _actions(self, proposed: list[ProposedAction]) -> Iterator[PlanStep]:
        """An action that names an entry which is unknown, or switched off, is dropped."""
        ticked = 0
        for number, action in enumerate(proposed, 1):
            entry = self._entries.get(action.entry.strip())
            if not action.text.strip() or (action.entry.strip() and entry is None):
                continue
            # What only one of several documents shows may be a one-off, so the user has to tick it.
            is_doubtful = entry is not None and entry.single_document and not entry.edited and len(self._documents) > 1
            enabled = action.recommended and not is_doubtful and ticked < MOST_TICKED
            ticked += enabled
            yield PlanStep(
                id=f"action-{number}",
                text=" ".join(action.text.split()),
                value=" ".join(action.search.split()) or None,
                group=action.group,
                enabled=enabled,
                personal=entry is not None,
                basis=entry and f"{entry.text} ({entry.why})",
                inference_id=entry and entry.id,
            )

    def _follow_up_prompt(self, report: Report, share: float) -> str:
        earlier = (f"a{number} {clip(action.text, 300)}" for number, action in enumerate(report.actions, 1))
        return joined(
            f"They first asked: {clip(report.question, 2_000)}",
            section("The report", report_lines(report, share)),
            section("Earlier actions", earlier),
            request_lines(self._job.request),
        )

    def _revision(self, report: Report, wish: FollowUpPlan) -> Research:
        """The follow-up is itself an action. Those that the report carries out stay ticked, unless it cancels them."""
        job, switched_on = self._job, {None, *(entry.id for entry in self._entries.values())}
        actions = [PlanStep(id=FOLLOW_UP, text=job.request.text, group=wish.group)]
        actions += _constraint_actions(job.constraints)
        for number, earlier in enumerate(report.actions, 1):
            # An earlier "make it shorter" has had its effect, and would be judged against the wrong text.
            is_repeated = earlier.id == FOLLOW_UP or any(earlier.text == action.text for action in actions)
            if earlier.inference_id in switched_on and not is_repeated:
                step = PlanStep(
                    id=f"action-{number}",
                    personal=earlier.basis is not None,
                    enabled=earlier.carried_out and f"a{number}" not in wish.overrides,
                    **earlier.model_dump(include={"text", "group", "basis", "inference_id"}),
                )
                actions.append(step)
        browsing = browser_steps(job, search_web=bool(wish.searches) and not self._has_scholar)
        needed = [step for step in browsing if step.kind == "open" or wish.searches]
        return Research(
            plan=_plan(wish.searches, needed, actions),
            question=report.question,
            since_year=self._year(wish.since_year) or report.since_year,
            is_revision=True,
        )

    def _year(self, year: int) -> int | None:
        return year if re.fullmatch(r"\d{4}", str(year)) and year <= self._job.request.now.year else None


def _constraint_actions(constraints: list[Constraint]) -> list[PlanStep]:
    return [constraint_action(each) for each in constraints if each.hard and each.kind not in ("site", "episode")]


def _plan(searches: list[str], browsing: list[PlanStep], actions: list[PlanStep]) -> Plan:
    terms = dict.fromkeys(" ".join(each.split()) for each in searches if each.strip())
    grouped = [action for group in GROUP_NAMES for action in actions if action.group == group]
    return Plan(steps=[*(search_step(f"search-{n}", each) for n, each in enumerate(terms, 1)), *browsing, *grouped])


async def add_search_terms(chat: Chat, question: str, actions: Sequence[PlanStep]) -> None:
    """Gives each action that the user wrote its search terms and its group. The model is shown no profile."""
    by_alias = {f"a{number}": action for number, action in enumerate(actions, 1)}
    lines = [f"{alias} {clip(action.text, 600)}" for alias, action in by_alias.items()]
    prompt = joined(f"The report's subject: {clip(question, 2_000)}", section("Instructions", lines))
    reply = await chat.attempt(OWN_ACTIONS, lambda _: prompt, ActionSearches)
    for each in reply.actions if reply else []:
        if action := by_alias.get(each.id):
            action.group, action.value = each.group, " ".join(each.search.split()) or None
