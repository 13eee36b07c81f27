"""A model reads a trace, for tasks whose outcome no site can tell."""

from collections.abc import Sequence
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Step
from asusual.core.results import RunResult
from asusual.evals.tasks import Task
from asusual.evals.trial import Opinion, Rated, Trace
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoAnswer
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "judge.md")


class Judge:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    async def mark(self, task: Task, trace: Trace) -> None:
        """Adds its opinion to the trace. It is not shown the task's checks, their result or the app's state."""
        found = trace.result or trace.resolution
        constraints = found.constraints if found else []
        prompt = _prompt(task.request, _reference(task), constraints, trace.result, trace.last_page)
        try:
            trace.opinion, trace.unjudged = await self._chat.ask(SYSTEM, prompt, Opinion), None
        except NoAnswer as error:
            trace.unjudged = str(error)

    async def second_guess(self, run: RunResult, user_says: bool) -> Rated | None:
        """The judge is not told the rating."""
        try:
            opinion = await self._chat.ask(SYSTEM, _prompt(run.request, None, run.constraints, run), Opinion)
        except NoAnswer:
            return None
        return Rated(run_id=run.run_id, user_says=user_says, judge_says=opinion.success)


def _reference(task: Task) -> str | None:
    preferences = "; ".join(each.constraint.describe() for each in task.gold.needed) if task.gold else ""
    return task.reference or (preferences and f"{task.request} ({preferences})") or None


def _step_line(step: Step) -> str:
    row = f" in '{clip(step.action.row, 100)}'" if step.action.row else ""
    done = f"{step.number}. {step.action.describe()}{row} -> {step.verdict.outcome}"
    line = clip(f"{done}; at {step.title}, {unquote_plus(step.url)}", 400)
    return f"{line}; then shown: {clip(' | '.join(step.appeared), 200)}" if step.appeared else line


def _prompt(
    request: str, reference: str | None, found: Sequence[Constraint], run: RunResult | None, last_page: str = ""
) -> str:
    """Our checker's findings stand in only where the last page was not kept, so that the judge forms its own view."""
    seen = [clip(each.seen, 200) for each in run.checks if each.seen] if run and not last_page else []
    return joined(
        f"Request: {clip(request, 2000)}",
        reference and f"Reference: {clip(reference, 2000)}",
        section("Worked out", (clip(each.describe(), 200) for each in found)) or "It worked out nothing.",
        section("Actions", map(_step_line, run.steps if run else [])) or "It took no actions.",
        section("Seen on the pages", seen),
        run and section("It asked", (clip(each.text, 300) for each in run.questions)),
        run and run.answer and f"Its answer: {clip(run.answer, 2000)}",
        last_page and f"The page on which it ended:\n{last_page}",
    )
