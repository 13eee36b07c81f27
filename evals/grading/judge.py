"""The judge: a model that grades a run from its trace."""

from collections.abc import Sequence
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Step
from asusual.core.results import RunResult
from asusual.core.text.strings import truncate_line
from asusual.evals.tasks import EvalTask
from asusual.evals.trial import Opinion, RatedRun, Trace
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoModelAnswer
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

SYSTEM_PROMPT = load_prompt(__file__, "judge.md")


class TraceJudge:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    async def grade_trace(self, task: EvalTask, trace: Trace) -> None:
        """Sets `trace.opinion`, or `trace.unjudged` if the model gives no answer.

        The judge is not shown the task's checks, their results or the app's state.
        """
        result = trace.result or trace.resolution
        constraints = result.constraints if result else []
        prompt = _build_prompt(task.request, _reference_request(task), constraints, trace.result, trace.last_page)
        try:
            trace.opinion, trace.unjudged = await self._chat.ask(SYSTEM_PROMPT, prompt, Opinion), None
        except NoModelAnswer as error:
            trace.unjudged = str(error)

    async def grade_rated_run(self, run: RunResult, user_says: bool) -> RatedRun | None:
        """Grades a past run without being shown the user's rating. Returns None if the model gives no answer."""
        try:
            grade = await self._chat.ask(SYSTEM_PROMPT, _build_prompt(run.request, None, run.constraints, run), Opinion)
        except NoModelAnswer:
            return None
        return RatedRun(run_id=run.run_id, user_says=user_says, judge_says=grade.success)


def _reference_request(task: EvalTask) -> str | None:
    """Returns the request with its preferences spelt out, if the task has a reference or gold labels."""
    if task.reference:
        return task.reference
    needed = task.gold.needed if task.gold else []
    preferences = "; ".join(preference.constraint.describe() for preference in needed)
    return f"{task.request} ({preferences})" if preferences else None


def _format_step(step: Step) -> str:
    row = f" in '{truncate_line(step.action.row, 100)}'" if step.action.row else ""
    action = f"{step.number}. {step.action.describe()}{row} -> {step.verdict.outcome}"
    line = truncate_line(f"{action}; at {step.title}, {unquote_plus(step.url)}", 400)
    return f"{line}; then shown: {truncate_line(' | '.join(step.appeared), 200)}" if step.appeared else line


def _build_prompt(
    request: str, reference: str | None, constraints: Sequence[Constraint], run: RunResult | None, last_page: str = ""
) -> str:
    # The judge should form its own view, so it sees our checker's observations only if the last page was not kept.
    observations = (
        [truncate_line(check.seen, 200) for check in run.checks if check.seen] if run and not last_page else []
    )
    return join_lines(
        f"Request: {truncate_line(request, 2000)}",
        reference and f"Reference: {truncate_line(reference, 2000)}",
        format_section("Worked out", (truncate_line(constraint.describe(), 200) for constraint in constraints))
        or "It worked out nothing.",
        format_section("Actions", map(_format_step, run.steps if run else [])) or "It took no actions.",
        format_section("Seen on the pages", observations),
        run and format_section("It asked", (truncate_line(question.text, 300) for question in run.questions)),
        run and run.answer and f"Its answer: {truncate_line(run.answer, 2000)}",
        last_page and f"The page on which it ended:\n{last_page}",
    )
