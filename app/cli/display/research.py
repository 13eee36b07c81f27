"""A research plan and a report on the terminal, with a colour for each action."""

from rich.console import Console
from rich.text import Text

from asusual.core.execution import Plan
from asusual.core.report import ACTION_GROUP_LABELS, Report
from asusual.nodes.research.plan_steps import BROWSE_STEP_ID
from asusual.presentation.terminal import sanitise

# Readable on light and dark terminals alike. Each action's number stands beside its colour.
_COLOURS = tuple(f"color({number})" for number in (37, 168, 136, 69, 34, 166, 134, 31, 100, 161, 29, 98))


def show_research_plan(console: Console, plan: Plan) -> None:
    heading = None
    for number, step in enumerate(plan.steps, 1):
        is_own = step.kind == "task" and step.id != BROWSE_STEP_ID
        name = ACTION_GROUP_LABELS[step.group] if step.group else "Your own" if is_own else "Sources"
        if name != heading:
            _print(console, (heading := name, "bold"))
        _print(
            console, (f"{number:3} [{'x' if step.enabled else ' '}] ", ""), (step.text, "" if step.enabled else "dim")
        )
        if step.basis:
            _print(console, (f"        From your profile: {step.basis}", "green" if step.enabled else "dim"))
        if step.group and step.value:
            _print(console, (f"        Also searches for: {step.value}", "dim"))


def show_research_report(console: Console, report: Report) -> None:
    # It imports Jinja, which listing runs does not need.
    from asusual.nodes.research.rendering import citation_marks, methodology_lines, source_details

    _print(console, (f"\n{report.title or report.question}", "bold underline"))
    for section in report.sections:
        _print(console, (f"\n{section.heading}", "bold"))
        for paragraph in section.paragraphs:
            parts = [("• " if paragraph.bullet else "", "")]
            for sentence in paragraph.sentences:
                parts.append((sentence.text, _action_colour(sentence.actions[0]) if sentence.actions else ""))
                parts += [(f" A{number}", f"bold {_action_colour(number)}") for number in sentence.actions]
                parts.append((f" {citation_marks(sentence)}".rstrip() + " ", "dim"))
            _print(console, *parts)
    _print(console, ("\nActions" if report.actions else "", "bold"))
    for number, action in enumerate(report.actions, 1):
        if action.carried_out:
            _print(console, ("  ✓ ", "green"), (f"A{number} {action.text}", _action_colour(number)))
        else:
            _print(console, ("  ✗ ", "red"), (f"A{number} {action.text}", ""))
            _print(console, (f"       Not carried out: {action.reason}", "yellow"))
    _print(console, ("\nSources", "bold"))
    for number, source in enumerate(report.sources, 1):
        _print(
            console, (f"  [{number}] {source.title} ", ""), (f"{source_details(source)} {source.url}".strip(), "dim")
        )
    _print(console, ("\nHow it was made", "bold"))
    for text in (*methodology_lines(report), *(f"Saved as {path}" for path in report.files)):
        _print(console, (f"  {text}", "dim"))


def _action_colour(number: int) -> str:
    return _COLOURS[(number - 1) % len(_COLOURS)]


def _print(console: Console, *parts: tuple[str, str]) -> None:
    console.print(Text.assemble(*((sanitise(text), style) for text, style in parts)))
