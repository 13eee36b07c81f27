"""A run on the terminal: constraints with their evidence, each step, and a tick or cross for each constraint."""

from collections.abc import Sequence
from datetime import tzinfo

from rich.console import Console
from rich.text import Text

from asusual.cli.common import ID_SHOWN, err, out, plain
from asusual.cli.next_steps import next_steps
from asusual.cli.report_display import show_report, show_research_plan
from asusual.core.changes import change_phrase
from asusual.core.constraints import Constraint, Intent, Question, Resolution
from asusual.core.events import Event
from asusual.core.execution import Plan, Step
from asusual.core.phrasing import action_phrase, capital, counted, task_claim, verdict_phrase
from asusual.core.results import Finished, Part, Progress, Resolved, RunResult, Started, Stepped
from asusual.core.settings import Settings
from asusual.core.skills import Skill
from asusual.core.task import REQUEST
from asusual.skill_wording import skills_in

_COLOURS = ("cyan", "magenta", "yellow", "blue", "green", "bright_red")
STATUS = {
    "done": ("Done", "bold green"),
    "partial": ("Partly done", "bold yellow"),
    "failed": ("Not done", "bold red"),
    "needs_input": ("Waiting for you", "bold yellow"),
}
_SOURCES = {"request": "you said so", "user": "your own setting", "history": "from your history"}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _colours(constraints: list[Constraint]) -> dict[str | None, str]:
    return {constraint.id: colour(index) for index, constraint in enumerate(constraints)}


def line(console: Console, *parts: str | tuple[str, str]) -> None:
    cleaned = [(plain(part), "") if isinstance(part, str) else (plain(part[0]), part[1]) for part in parts]
    console.print(Text.assemble(*cleaned))


def show_constraints(console: Console, constraints: list[Constraint], *, with_ids: bool = False) -> None:
    width = min(max((len(constraint.describe()) for constraint in constraints), default=0), 48)
    for index, constraint in enumerate(constraints):
        why = (constraint.why or _SOURCES[constraint.source]) + ("" if constraint.hard else ", where possible")
        if with_ids:
            why += f"  [{constraint.id}{f', habit {constraint.habit_id}' if constraint.habit_id else ''}]"
        line(console, "  ", (constraint.describe().ljust(width), colour(index)), "  ", (why, "dim"))


def show_events(events: Sequence[Event], zone: tzinfo) -> None:
    for event in events:
        what = [event.target.name if event.target else None, event.value, event.text or event.title, event.url]
        words = "  ".join(dict.fromkeys(filter(None, [event.action, *what])))
        line(out, (f"  {event.time.astimezone(zone):%Y-%m-%d %H:%M}  ", "dim"), words)


def show_question(console: Console, question: Question) -> None:
    options = f" ({' / '.join(question.options)})" if question.options else ""
    asked, newline, details = question.text.partition("\n")
    line(console, ("? ", "bold yellow"), asked, (options, "dim"), newline + details)


def show_resolution(resolution: Resolution) -> None:
    line(out, (resolution.intent.summary or "What this means for you", "bold"))
    show_constraints(out, resolution.constraints)
    if unread := resolution.intent.not_understood:
        line(out, ("I did not understand: ", "yellow"), "; ".join(unread))
    if resolution.answer:
        line(out, resolution.answer)
    for question in resolution.questions:
        show_question(out, question)
    for notice in resolution.notices:
        line(err, (notice, "dim"))


def show_step(console: Console, step: Step) -> None:
    verdict = (verdict_phrase(step.verdict), "dim" if step.verdict.outcome == "worked" else "yellow")
    line(console, (f"{step.number:3} ", "dim"), capital(action_phrase(step.action)), "  ", verdict)


def show_plan(console: Console, plan: Plan, constraints: list[Constraint]) -> None:
    """A step from the request alone is plain; a personal one has its constraint's colour, and its evidence."""
    if any(step.group for step in plan.steps):
        show_research_plan(console, plan)
        return
    colours, whys = _colours(constraints), {constraint.id: constraint.why for constraint in constraints}
    for number, step in enumerate(plan.steps, 1):
        first = next(iter(step.constraint_ids), "")
        style = "dim strike" if not step.enabled else colours.get(first, "") if step.personal else ""
        why = f"  personal: {whys.get(first) or 'from your profile'}" if step.personal else ""
        line(console, f"{number:3} [{'x' if step.enabled else ' '}] ", (step.text, style), (why, "dim"))


def _show_checks(result: RunResult) -> None:
    seen = {check.constraint_id: check.seen for check in result.checks if check.status == "met"}
    reasons = {check.constraint_id: check.seen for check in result.not_applied}
    for index, constraint in enumerate(result.constraints):
        mark = ("✓ ", "green") if constraint.id in seen else ("✗ ", "red" if constraint.hard else "dim")
        said = seen.get(constraint.id, reasons.get(constraint.id, "the run ended before it got there"))
        line(out, "  ", mark, (constraint.describe(), colour(index)), "  ", (said, "dim"))
    # The check of the whole request is the answer, or else the reason.
    for check in (each for each in result.task_checks if each.constraint_id != REQUEST):
        name = task_claim(check.constraint_id, result.intent or Intent())
        if check.status == "met":
            line(out, "  ", ("✓ ", "green"), name, "  ", (check.seen, "dim"))
        else:
            line(out, "  ", ("✗ ", "red"), f"not confirmed: {name}", "  ", (check.seen, "dim"))


def show_result(result: RunResult, skills: Sequence[Skill]) -> None:
    """The outcome first, then its proof. `skills` are the user's, among which are any that the run used or made."""
    word, style = STATUS[result.status]
    facts = [counted(len(result.steps), "step"), f"{result.seconds:.1f} s"]
    facts += [counted(result.model_calls, "model call"), counted(result.tokens, "token")] * bool(result.model_calls)
    line(out, (word, style), (f"  {', '.join(facts)}, run {result.run_id}", "dim"))
    if result.reason:
        line(out, result.reason)
    if result.report:
        show_report(out, result.report)
    elif result.answer:
        colours, parts = _colours(result.constraints), result.parts or [Part(text=result.answer)]
        line(out, *((part.text, colours.get(part.constraint_id, "")) for part in parts))
    if not result.questions and any(step.verdict.outcome == "worked" for step in result.steps):
        _show_checks(result)
    for change in result.changes if not result.reason else ():
        line(out, "  ", ("Changed: " if change.certain else "May have changed: ", "dim"), change_phrase(change))
    for lead, skill in skills_in(result, skills):
        named: list[str | tuple[str, str]] = (
            [(f"{lead} ", "dim"), skill.name, (f"  {skill.id[:ID_SHOWN]}", "cyan")] if skill else [lead]
        )
        line(out, "  ", *named)
    if result.plan and result.questions and result.questions[0].kind == "review":
        show_plan(out, result.plan, result.constraints)
    for label, texts in (("Last page: ", [result.final_url]), ("Downloaded: ", result.downloads)):
        for text in filter(None, texts):
            line(out, "  ", (f"{label}{text}", "dim"))
    for notice in result.notices:
        line(out, (notice, "dim"))
    for question in result.questions:
        show_question(out, question)


def show_next_steps(result: RunResult, user: str, settings: Settings) -> None:
    steps = next_steps(result, user, settings)
    if result.failure and result.failure.advice:
        line(out, (result.failure.advice, "bold"))
    width = max((len(label) for label, _ in steps), default=0)
    for label, command in steps:
        line(out, f"  {f'{label}:':{width + 1}} ", (command, "cyan"))


class LiveView:
    """Shows progress on stderr, and keeps the last result for a run that is interrupted."""

    def __init__(self) -> None:
        self.run_id: str | None = None
        self.result: RunResult | None = None
        self._shown: list[Constraint] = []

    def __call__(self, progress: Progress) -> None:
        if isinstance(progress, Started):
            self.run_id = progress.run_id
        elif isinstance(progress, Resolved) and progress.resolution.constraints != self._shown:
            self._shown = progress.resolution.constraints
            show_constraints(err, self._shown)
        elif isinstance(progress, Stepped):
            show_step(err, progress.step)
        elif isinstance(progress, Finished):
            self.result = progress.result
