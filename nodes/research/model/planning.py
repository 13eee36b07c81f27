"""Plans a report: the searches, the pages to read, and the actions that the user can select."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.documents import Document, Inference
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.report import ACTION_GROUP_LABELS, Report, ResearchActionGroup
from asusual.core.runs.research_state import ResearchState
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.nodes.research.model.prompt_sections import ShortId, report_lines, request_lines
from asusual.nodes.research.plan_steps import (
    FOLLOW_UP_STEP_ID,
    MAX_REPORT_ACTIONS,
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
MAX_PROFILE_CHARS = 12_000
MAX_TITLES_CHARS = 2_000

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
    actions: list[ActionSearch] = Field(max_length=MAX_REPORT_ACTIONS)


class ResearchPlanner:
    """Plans a new report, or a revision of the previous one. `profile` must hold only enabled entries."""

    def __init__(
        self, chat: Chat, job: Job, documents: Sequence[Document], profile: Sequence[Inference], *, has_scholar: bool
    ) -> None:
        self._chat = chat
        self._job = job
        self._documents = documents
        self._has_scholar = has_scholar
        self._entries = {f"e{number}": entry for number, entry in enumerate(profile, 1)}

    async def plan(self) -> ResearchState | None:
        """Returns the initial state of the research, with its plan, or None if the model gives no answer."""
        previous = self._job.request.previous
        if previous and (report := previous.report):
            follow_up = await self._chat.try_ask(
                FOLLOW_UP_PROMPT, lambda share: self._build_follow_up_prompt(report, share), FollowUpPlan
            )
            if follow_up is None:
                return None
            if follow_up.revises:
                return self._plan_revision(report, follow_up)
        proposal = await self._chat.try_ask(PLANNING_PROMPT, self._build_prompt, ResearchPlan)
        if proposal is None:
            return None
        job = self._job
        # With no scholarly service, the browser is the only way to sources from outside.
        browser_steps = build_browser_steps(job, search_web=not (self._has_scholar or proposal.own_documents_only))
        actions = [*_constraint_actions(job.constraints), *self._action_steps(proposal.actions)]
        return ResearchState(
            plan=_build_plan(proposal.searches or [job.intent.subject or job.request.text], browser_steps, actions),
            question=job.request.text,
            since_year=self._valid_year(proposal.since_year),
            own_documents_only=proposal.own_documents_only,
        )

    def _build_prompt(self, share: float) -> str:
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

    def _action_steps(self, proposed: list[ProposedAction]) -> Iterator[PlanStep]:
        """Yields a plan step for each proposed action, except those that name an unknown or disabled profile entry."""
        preselected = 0
        for number, action in enumerate(proposed, 1):
            entry = self._entries.get(action.entry.strip())
            if not action.text.strip() or (action.entry.strip() and entry is None):
                continue
            # An entry that rests on only one of several documents may be a one-off, so it is not preselected.
            is_doubtful = entry is not None and entry.single_document and not entry.edited and len(self._documents) > 1
            enabled = action.recommended and not is_doubtful and preselected < MAX_PRESELECTED_ACTIONS
            if enabled:
                preselected += 1
            yield PlanStep(
                id=f"action-{number}",
                text=collapse_whitespace(action.text),
                value=collapse_whitespace(action.search) or None,
                group=action.group,
                enabled=enabled,
                personal=entry is not None,
                basis=f"{entry.text} ({entry.why})" if entry else None,
                inference_id=entry.id if entry else None,
            )

    def _build_follow_up_prompt(self, report: Report, share: float) -> str:
        earlier = (f"a{number} {truncate_line(action.text, 300)}" for number, action in enumerate(report.actions, 1))
        return join_lines(
            f"They first asked: {truncate_line(report.question, 2_000)}",
            format_section("The report", report_lines(report, share)),
            format_section("Earlier actions", earlier),
            request_lines(self._job.request),
        )

    def _plan_revision(self, report: Report, follow_up: FollowUpPlan) -> ResearchState:
        """Plans a revision, in which the follow-up request is itself an action.

        The actions that the report already carries out stay enabled, unless the follow-up overrides them.
        """
        job = self._job
        # None stands for an action that is not based on the profile.
        enabled_entry_ids = {None, *(entry.id for entry in self._entries.values())}
        actions = [PlanStep(id=FOLLOW_UP_STEP_ID, text=job.request.text, group=follow_up.group)]
        actions += _constraint_actions(job.constraints)
        for number, earlier in enumerate(report.actions, 1):
            # An earlier "make it shorter" has had its effect, and would be judged against the wrong text.
            is_repeated = earlier.id == FOLLOW_UP_STEP_ID or any(earlier.text == action.text for action in actions)
            if earlier.inference_id in enabled_entry_ids and not is_repeated:
                step = PlanStep(
                    id=f"action-{number}",
                    personal=earlier.basis is not None,
                    enabled=earlier.carried_out and f"a{number}" not in follow_up.overrides,
                    **earlier.model_dump(include={"text", "group", "basis", "inference_id"}),
                )
                actions.append(step)
        browser_steps = build_browser_steps(job, search_web=bool(follow_up.searches) and not self._has_scholar)
        needed_steps = [step for step in browser_steps if step.kind == "open" or follow_up.searches]
        return ResearchState(
            plan=_build_plan(follow_up.searches, needed_steps, actions),
            question=report.question,
            since_year=self._valid_year(follow_up.since_year) or report.since_year,
            is_revision=True,
        )

    def _valid_year(self, year: int) -> int | None:
        """Returns the year if it has four digits and is not in the future. The model gives 0 for no limit."""
        return year if 1000 <= year <= self._job.request.now.year else None


def _constraint_actions(constraints: list[Constraint]) -> list[PlanStep]:
    return [action_for_constraint(c) for c in constraints if c.hard and c.kind not in ("site", "episode")]


def _build_plan(searches: list[str], browser_steps: list[PlanStep], actions: list[PlanStep]) -> Plan:
    queries = dict.fromkeys(collapse_whitespace(query) for query in searches if query.strip())
    search_steps = [build_search_step(f"search-{number}", query) for number, query in enumerate(queries, 1)]
    grouped_actions = [action for group in ACTION_GROUP_LABELS for action in actions if action.group == group]
    return Plan(steps=[*search_steps, *browser_steps, *grouped_actions])


async def add_search_terms(chat: Chat, question: str, actions: Sequence[PlanStep]) -> None:
    """Sets the search terms and the group of each action that the user wrote. The model is not shown the profile."""
    by_alias = {f"a{number}": action for number, action in enumerate(actions, 1)}
    lines = [f"{alias} {truncate_line(action.text, 600)}" for alias, action in by_alias.items()]
    prompt = join_lines(
        f"The report's subject: {truncate_line(question, 2_000)}", format_section("Instructions", lines)
    )
    reply = await chat.try_ask(USER_ACTIONS_PROMPT, lambda _: prompt, ActionSearches)
    if reply is None:
        return
    for suggestion in reply.actions:
        if action := by_alias.get(suggestion.id):
            action.group = suggestion.group
            action.value = collapse_whitespace(suggestion.search) or None
