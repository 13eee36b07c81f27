"""A model reads a trace, for tasks whose outcome no site can tell."""

from collections.abc import Sequence
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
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
        found = trace.result or trace.resolution
        prompt = _prompt(task.request, task.reference, found.constraints if found else [], trace.result)
        try:
            trace.opinion = await self._chat.ask(SYSTEM, prompt, Opinion)
        except NoAnswer as error:
            trace.unjudged = str(error)

    async def second_guess(self, run: RunResult, user_says: bool) -> Rated | None:
        """The judge is not told the rating."""
        try:
            opinion = await self._chat.ask(SYSTEM, _prompt(run.request, None, run.constraints, run), Opinion)
        except NoAnswer:
            return None
        return Rated(run_id=run.run_id, user_says=user_says, judge_says=opinion.success)


def _prompt(request: str, reference: str | None, found: Sequence[Constraint], run: RunResult | None) -> str:
    steps = (
        clip(f"{s.number}. {s.action.describe()} -> {s.verdict.outcome}; at {s.title}, {unquote_plus(s.url)}", 400)
        for s in (run.steps if run else [])
    )
    return joined(
        f"Request: {clip(request, 2000)}",
        reference and f"Reference: {clip(reference, 2000)}",
        section("Worked out", (clip(each.describe(), 200) for each in found)) or "It worked out nothing.",
        section("Actions", steps) or "It took no actions.",
        run and section("Seen on the pages", (clip(each.seen, 200) for each in run.checks if each.seen)),
        run and section("It asked", (clip(each.text, 300) for each in run.questions)),
        run and run.answer and f"Its answer: {clip(run.answer, 2000)}",
    )
