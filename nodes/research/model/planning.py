"""Plans a report: the searches, the pages to read, and the actions that the user may tick."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.documents import Document, Inference
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.report import ACTION_GROUP_LABELS, Report, ResearchActionGroup
from asusual.core.runs.research_state import ResearchState
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.nodes.research.model.prompt_sections import report_lines, request_lines
from asusual.nodes.research.plan_steps import (
    FOLLOW_UP_STEP_ID,
    action_for_constraint,
    build_browser_steps,
    build_search_step,
)
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt, take_lines_within

PLANNING_PROMPT = load_prompt(__file__, "planning.md")
FOLLOW_UP_PROMPT = load_prompt(__file__, "follow_up.md")
USER_ACTIONS_PROMPT = load_prompt(__file__, "user_actions.md")
MAX_PRESELECTED_ACTIONS = 6  # more than a short report can carry out well
MAX_PROFILE_CHARS, MAX_TITLES_CHARS = 12_000, 2_000

ShortId = Annotated[str, Field(max_length=6)]
SearchTerms = Annotated[str, Field(max_length=100)]


class ProposedAction(BaseModel):
    text: str = Field(max_length=300)
    group: ResearchActionGroup = "content"
    entry: ShortId = ""
    search: SearchTerms = ""
    recommended: bool = False


class ResearchPlan(BaseModel):
    searches: list[SearchTerms] = Field(default_factory=list, max_length=3)
    since_year: int = 0
    own_documents_only: bool = False
    actions: list[ProposedAction] = Field(default_factory=list, max_length=16)


class FollowUpPlan(BaseModel):
    revises: bool
    group: ResearchActionGroup = "content"
    searches: list[SearchTerms] = Field(default_factory=list, max_length=3)
    since_year: int = 0
    overrides: list[ShortId] = Field(default_factory=list, max_length=16)


class ActionSearch(BaseModel):
    id: ShortId
    group: ResearchActionGroup = "content"
    search: SearchTerms = ""


class ActionSearches(BaseModel):
    actions: list[ActionSearch] = Field(max_length=24)


class ResearchPlanner:
    """`profile` holds only the entries that are switched on."""

    def __init__(
        self, chat: Chat, job: Job, documents: Sequence[Document], profile: Sequence[Inference], *, has_scholar: bool
    ) -> None:
        self._chat, self._job, self._documents, self._has_scholar = chat, job, documents, has_scholar
        self._entries = {f"e{number}": entry for number, entry in enumerate(profile, 1)}

    async def plan(self) -> ResearchState | None:
        """None if the model gives no answer."""
        previous = self._job.request.previous
        if previous and (report := previous.report):
            wish = await self._chat.try_ask(
                FOLLOW_UP_PROMPT, lambda share: self._follow_up_prompt(report, share), FollowUpPlan
            )
            if wish is None or wish.revises:
                return self._revision(report, wish) if wish else None
        proposal = await self._chat.try_ask(PLANNING_PROMPT, self._prompt, ResearchPlan)
        if proposal is None:
            return None
        job = self._job
        # With no scholarly service, the browser is the only way to sources from outside.
        browsing = build_browser_steps(job, search_web=not (self._has_scholar or proposal.own_documents_only))
        actions = [*_constraint_actions(job.constraints), *self._actions(proposal.actions)]
        return ResearchState(
            plan=_build_plan(proposal.searches or [job.intent.subject or job.request.text], browsing, actions),
            question=job.request.text,
            since_year=self._year(proposal.since_year),
            own_documents_only=proposal.own_documents_only,
        )

    def _prompt(self, share: float) -> str:
        entries = (
            f"{alias} ({entry.dimension.replace('_', ' ')}, {entry.why}) {truncate_line(entry.text, 500)}"
            for alias, entry in self._entries.items()
        )
        titles = (f"- {truncate_line(document.title, 160)}" for document in self._documents)
        return join_lines(
            request_lines(self._job.request),
            format_section("The user's own documents", take_lines_within(titles, MAX_TITLES_CHARS * share)),
            format_section("Profile", take_lines_within(entries, MAX_PROFILE_CHARS * share)),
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
            enabled = action.recommended and not is_doubtful and ticked < MAX_PRESELECTED_ACTIONS
            ticked += enabled
            yield PlanStep(
                id=f"action-{number}",
                text=collapse_whitespace(action.text),
                value=collapse_whitespace(action.search) or None,
                group=action.group,
                enabled=enabled,
                personal=entry is not None,
                basis=entry and f"{entry.text} ({entry.why})",
                inference_id=entry and entry.id,
            )

    def _follow_up_prompt(self, report: Report, share: float) -> str:
        earlier = (f"a{number} {truncate_line(action.text, 300)}" for number, action in enumerate(report.actions, 1))
        return join_lines(
            f"They first asked: {truncate_line(report.question, 2_000)}",
            format_section("The report", report_lines(report, share)),
            format_section("Earlier actions", earlier),
            request_lines(self._job.request),
        )

    def _revision(self, report: Report, wish: FollowUpPlan) -> ResearchState:
        """The follow-up is itself an action. Those that the report carries out stay ticked, unless it cancels them."""
        job, switched_on = self._job, {None, *(entry.id for entry in self._entries.values())}
        actions = [PlanStep(id=FOLLOW_UP_STEP_ID, text=job.request.text, group=wish.group)]
        actions += _constraint_actions(job.constraints)
        for number, earlier in enumerate(report.actions, 1):
            # An earlier "make it shorter" has had its effect, and would be judged against the wrong text.
            is_repeated = earlier.id == FOLLOW_UP_STEP_ID or any(earlier.text == action.text for action in actions)
            if earlier.inference_id in switched_on and not is_repeated:
                step = PlanStep(
                    id=f"action-{number}",
                    personal=earlier.basis is not None,
                    enabled=earlier.carried_out and f"a{number}" not in wish.overrides,
                    **earlier.model_dump(include={"text", "group", "basis", "inference_id"}),
                )
                actions.append(step)
        browsing = build_browser_steps(job, search_web=bool(wish.searches) and not self._has_scholar)
        needed = [step for step in browsing if step.kind == "open" or wish.searches]
        return ResearchState(
            plan=_build_plan(wish.searches, needed, actions),
            question=report.question,
            since_year=self._year(wish.since_year) or report.since_year,
            is_revision=True,
        )

    def _year(self, year: int) -> int | None:
        return year if re.fullmatch(r"\d{4}", str(year)) and year <= self._job.request.now.year else None


def _constraint_actions(constraints: list[Constraint]) -> list[PlanStep]:
    return [action_for_constraint(each) for each in constraints if each.hard and each.kind not in ("site", "episode")]


def _build_plan(searches: list[str], browsing: list[PlanStep], actions: list[PlanStep]) -> Plan:
    terms = dict.fromkeys(collapse_whitespace(each) for each in searches if each.strip())
    grouped = [action for group in ACTION_GROUP_LABELS for action in actions if action.group == group]
    return Plan(
        steps=[*(build_search_step(f"search-{n}", each) for n, each in enumerate(terms, 1)), *browsing, *grouped]
    )


async def add_search_terms(chat: Chat, question: str, actions: Sequence[PlanStep]) -> None:
    """Gives each action that the user wrote its search terms and its group. The model is shown no profile."""
    by_alias = {f"a{number}": action for number, action in enumerate(actions, 1)}
    lines = [f"{alias} {truncate_line(action.text, 600)}" for alias, action in by_alias.items()]
    prompt = join_lines(
        f"The report's subject: {truncate_line(question, 2_000)}", format_section("Instructions", lines)
    )
    reply = await chat.try_ask(USER_ACTIONS_PROMPT, lambda _: prompt, ActionSearches)
    for each in reply.actions if reply else []:
        if action := by_alias.get(each.id):
            action.group, action.value = each.group, collapse_whitespace(each.search) or None
