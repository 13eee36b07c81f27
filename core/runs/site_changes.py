"""What a run changed on sites, or may have, and how a result says so."""

from asusual.core.execution import Change, Step
from asusual.core.results import RunResult
from asusual.core.runs.state import Run
from asusual.core.text.formatting import format_action

MAX_CHANGES_LISTED = 5  # in a reason; `RunResult.changes` has them all
_NON_PAYMENT_RISKS = ("keep", "send", "delete")
_UNOBSERVED_CHANGE_TEXT = "whatever the other agent did in the browser, where I could not watch it"


def changes_of(run: Run) -> list[Change]:
    changes = [change for step in run.trail.steps if (change := step.change or _change_from_legacy_step(step))]
    if run.pending and run.pending.is_begun:
        changes.append(run.pending.change or Change(text=format_action(run.pending.action), url=run.books.url or ""))
    if run.books.was_unwatched:
        changes.append(Change(text=_UNOBSERVED_CHANGE_TEXT, url=run.books.url or ""))
    return changes


def with_changes(result: RunResult, reason: str, changes: list[Change]) -> RunResult:
    """The result of a run that is not done, with a reason that leads with what was changed."""
    done, doubtful = ([each for each in changes if each.certain == certain] for certain in (True, False))
    parts = [
        doubtful and f"This may have gone through, so please check: {_format_changes(doubtful)}.",
        done and f"This went through: {_format_changes(done)}.",
        reason,
        _nothing_changed_notice(result, changes),
    ]
    text = " ".join(part for part in parts if isinstance(part, str) and part)
    return result.model_copy(update={"reason": text, "changes": changes})


def format_change(change: Change) -> str:
    return f"I {change.past}" if change.past else change.text


def _nothing_changed_notice(result: RunResult, changes: list[Change]) -> str | None:
    if changes:
        return "Nothing was ordered." if all(each.risk in _NON_PAYMENT_RISKS for each in changes) else None
    intent = result.intent
    only_looked = intent and intent.read_only and result.stage != "environment"
    # A request that was not understood already says that nothing was changed.
    return None if only_looked or (intent and intent.not_understood) else "Nothing was ordered, sent or changed."


def _format_changes(changes: list[Change]) -> str:
    payments_first = sorted(changes, key=lambda each: each.risk != "pay")
    more = len(changes) - MAX_CHANGES_LISTED
    return "; ".join(
        [format_change(each) for each in payments_first[:MAX_CHANGES_LISTED]] + [f"and {more} more"] * (more > 0)
    )


def _change_from_legacy_step(step: Step) -> Change | None:
    """For a step that stored format 1 saved, which has no `change`."""
    if not step.changes_state or step.verdict.outcome in ("blocked", "no_effect"):
        return None
    text, past = format_action(step.action), format_action(step.action, past=True)
    return Change(text=text, past=past, url=step.url_before, certain=step.verdict.outcome == "worked")
