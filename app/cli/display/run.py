"""Prints a run: its constraints with their evidence, its steps, and a tick or cross for each constraint."""

from collections.abc import Sequence
from datetime import tzinfo

from rich.console import Console

from asusual.cli.common import SHORT_ID_CHARS, err, out, print_line
from asusual.cli.display.next_steps import next_step_commands
from asusual.cli.display.research import show_research_plan, show_research_report
from asusual.core.constraints import Constraint, Intent, Question, Resolution
from asusual.core.events import Event
from asusual.core.execution import Plan, Step
from asusual.core.results import Finished, Part, Progress, Resolved, RunResult, Started, Stepped
from asusual.core.runs.site_changes import format_change
from asusual.core.runs.task_checks import REQUEST_CHECK_ID
from asusual.core.settings import Settings
from asusual.core.skills import Skill
from asusual.core.text.formatting import format_action, format_task_claim, format_verdict
from asusual.core.text.strings import capitalise_first, format_count
from asusual.presentation.skills import describe_run_skills

MAX_CONSTRAINT_COLUMN_WIDTH = 48
_COLOURS = ("cyan", "magenta", "yellow", "blue", "green", "bright_red")
STATUS_LABELS = {
    "done": ("Done", "bold green"),
    "partial": ("Partly done", "bold yellow"),
    "failed": ("Not done", "bold red"),
    "needs_input": ("Waiting for you", "bold yellow"),
}
_SOURCE_LABELS = {"request": "you said so", "user": "your own setting", "history": "from your history"}


def constraint_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _colours_by_constraint(constraints: list[Constraint]) -> dict[str | None, str]:
    return {constraint.id: constraint_colour(index) for index, constraint in enumerate(constraints)}


def show_constraints(console: Console, constraints: list[Constraint], *, with_ids: bool = False) -> None:
    width = min(max((len(constraint.describe()) for constraint in constraints), default=0), MAX_CONSTRAINT_COLUMN_WIDTH)
    for index, constraint in enumerate(constraints):
        why = (constraint.why or _SOURCE_LABELS[constraint.source]) + ("" if constraint.hard else ", where possible")
        if with_ids:
            why += f"  [{constraint.id}{f', habit {constraint.habit_id}' if constraint.habit_id else ''}]"
        print_line(console, "  ", (constraint.describe().ljust(width), constraint_colour(index)), "  ", (why, "dim"))


def show_events(events: Sequence[Event], zone: tzinfo) -> None:
    for event in events:
        details = [event.target.name if event.target else None, event.value, event.text or event.title, event.url]
        words = "  ".join(dict.fromkeys(filter(None, [event.action, *details])))
        print_line(out, (f"  {event.time.astimezone(zone):%Y-%m-%d %H:%M}  ", "dim"), words)


def show_question(console: Console, question: Question) -> None:
    options = f" ({' / '.join(question.options)})" if question.options else ""
    first_line, newline, details = question.text.partition("\n")
    print_line(console, ("? ", "bold yellow"), first_line, (options, "dim"), newline + details)


def show_resolution(resolution: Resolution) -> None:
    print_line(out, (resolution.intent.summary or "What this means for you", "bold"))
    show_constraints(out, resolution.constraints)
    if not_understood := resolution.intent.not_understood:
        print_line(out, ("I did not understand: ", "yellow"), "; ".join(not_understood))
    if resolution.answer:
        print_line(out, resolution.answer)
    for question in resolution.questions:
        show_question(out, question)
    for notice in resolution.notices:
        print_line(err, (notice, "dim"))


def show_step(console: Console, step: Step) -> None:
    verdict = (format_verdict(step.verdict), "dim" if step.verdict.outcome == "worked" else "yellow")
    print_line(console, (f"{step.number:3} ", "dim"), capitalise_first(format_action(step.action)), "  ", verdict)


def show_plan(console: Console, plan: Plan, constraints: list[Constraint]) -> None:
    """Prints a plan as a checklist. A personalised step is shown in its constraint's colour, with the evidence."""
    if any(step.group for step in plan.steps):
        show_research_plan(console, plan)
        return
    colours = _colours_by_constraint(constraints)
    reasons = {constraint.id: constraint.why for constraint in constraints}
    for number, step in enumerate(plan.steps, 1):
        constraint_id = next(iter(step.constraint_ids), "")
        colour = colours.get(constraint_id, "") if step.personal else ""
        style = colour if step.enabled else "dim strike"
        why = f"  personal: {reasons.get(constraint_id) or 'from your profile'}" if step.personal else ""
        print_line(console, f"{number:3} [{'x' if step.enabled else ' '}] ", (step.text, style), (why, "dim"))


def _show_checks(result: RunResult) -> None:
    seen = {check.constraint_id: check.seen for check in result.checks if check.status == "met"}
    reasons = {check.constraint_id: check.seen for check in result.not_applied}
    for index, constraint in enumerate(result.constraints):
        mark = ("✓ ", "green") if constraint.id in seen else ("✗ ", "red" if constraint.hard else "dim")
        detail = seen.get(constraint.id, reasons.get(constraint.id, "the run ended before it got there"))
        print_line(out, "  ", mark, (constraint.describe(), constraint_colour(index)), "  ", (detail, "dim"))
    for check in result.task_checks:
        if check.constraint_id == REQUEST_CHECK_ID:
            continue  # already shown, as the answer or the reason
        name = format_task_claim(check.constraint_id, result.intent or Intent())
        if check.status == "met":
            print_line(out, "  ", ("✓ ", "green"), name, "  ", (check.seen, "dim"))
        else:
            print_line(out, "  ", ("✗ ", "red"), f"not confirmed: {name}", "  ", (check.seen, "dim"))


def show_result(result: RunResult, skills: Sequence[Skill]) -> None:
    """Prints a run's outcome, followed by the evidence for it. `skills` are all of the user's skills."""
    word, style = STATUS_LABELS[result.status]
    facts = [format_count(len(result.steps), "step"), f"{result.seconds:.1f} s"]
    if result.model_calls:
        facts += [format_count(result.model_calls, "model call"), format_count(result.tokens, "token")]
    print_line(out, (word, style), (f"  {', '.join(facts)}, run {result.run_id}", "dim"))
    if result.reason:
        print_line(out, result.reason)
    if result.report:
        show_research_report(out, result.report)
    elif result.answer:
        colours, parts = _colours_by_constraint(result.constraints), result.parts or [Part(text=result.answer)]
        print_line(out, *((part.text, colours.get(part.constraint_id, "")) for part in parts))
    if not result.questions and any(step.verdict.outcome == "worked" for step in result.steps):
        _show_checks(result)
    if not result.reason:  # a reason already lists the changes
        for change in result.changes:
            print_line(
                out, "  ", ("Changed: " if change.certain else "May have changed: ", "dim"), format_change(change)
            )
    _show_run_skills(result, skills)
    if result.plan and result.questions and result.questions[0].kind == "review":
        show_plan(out, result.plan, result.constraints)
    for label, texts in (("Last page: ", [result.final_url]), ("Downloaded: ", result.downloads)):
        for text in filter(None, texts):
            print_line(out, "  ", (f"{label}{text}", "dim"))
    for notice in result.notices:
        print_line(out, (notice, "dim"))
    for question in result.questions:
        show_question(out, question)


def _show_run_skills(result: RunResult, skills: Sequence[Skill]) -> None:
    for label, skill in describe_run_skills(result, skills):
        if skill:
            print_line(out, "  ", (f"{label} ", "dim"), skill.name, (f"  {skill.id[:SHORT_ID_CHARS]}", "cyan"))
        else:
            print_line(out, "  ", label)


def show_next_steps(result: RunResult, user: str, settings: Settings) -> None:
    steps = next_step_commands(result, user, settings)
    if result.failure and result.failure.advice:
        print_line(out, (result.failure.advice, "bold"))
    width = max((len(label) for label, _ in steps), default=0)
    for label, command in steps:
        print_line(out, f"  {f'{label}:':{width + 1}} ", (command, "cyan"))


class ProgressPrinter:
    """Prints progress to stderr, and remembers the latest result in case the run is interrupted."""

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
