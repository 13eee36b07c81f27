"""Formats actions, constraints and checks for the user. Prompts use their `describe()` methods instead."""

import json
from contextlib import suppress
from http import HTTPStatus

from asusual.core.constraints import Constraint, Intent
from asusual.core.execution import Check, Verdict
from asusual.core.page import Action, ActionKind, Page
from asusual.core.runs.task_checks import (
    QUANTITY_CHECK_ID,
    REFERENCE_CHECK_PREFIX,
    REQUEST_CHECK_ID,
    SKILL_CHECK_ID,
    SUBJECT_CHECK_ID,
    TASK_CHECK_PREFIX,
    implied_constraints,
)
from asusual.core.text.matching import contains_phrase
from asusual.core.text.strings import as_sentence

# The present and the past tense.
_ACTION_VERBS: dict[ActionKind, tuple[str, str]] = {
    "navigate": ("open", "opened"),
    "click": ("click", "clicked"),
    "type": ("type", "typed"),
    "select": ("choose", "chose"),
    "check": ("tick", "ticked"),
    "uncheck": ("untick", "unticked"),
    "press": ("press", "pressed"),
    "hover": ("point at", "pointed at"),
    "scroll": ("scroll", "scrolled"),
    "back": ("go back", "went back"),
    "wait": ("wait for the page", "waited for the page"),
    "upload": ("upload", "uploaded"),
    "tool": ("use the tool", "used the tool"),
    "edit": ("edit", "edited"),
    "drag": ("drag", "dragged"),
    "read": ("read the whole list", "read the whole list"),
}
_VERDICT_LABELS = {
    "worked": "worked",
    "no_effect": "had no effect",
    "wrong_effect": "did not work as expected",
    "blocked": "was stopped",
    "error_page": "failed",
}


def format_action(action: Action, *, past: bool = False) -> str:
    """Returns a phrase such as `choose "Price low to high" in "Sort by"`."""
    present_tense, past_tense = _ACTION_VERBS[action.kind]
    verb = past_tense if past else present_tense
    control = f'"{action.target.name}"' if action.target and action.target.name else ""
    in_control = f" in {control}" if control else ""
    if action.kind in ("type", "select", "upload"):
        return f'{verb} "{action.value}"{in_control}'
    if action.kind == "tool":
        arguments = f" with {json.dumps(action.arguments, ensure_ascii=False)}" if action.arguments else ""
        return f"{verb} {action.value}{arguments}"
    if action.kind in ("navigate", "press", "scroll"):
        return f"{verb} {action.value or ''}".strip() + in_control
    if action.kind in ("back", "wait", "read"):
        return verb
    if action.kind == "click" and action.value == "right":
        verb = f"right-{verb}"
    written = f', writing "{action.value}"' if action.kind == "edit" and action.value else ""
    return f"{verb} {control or 'an unlabelled control'}{written}"


def format_verdict(verdict: Verdict) -> str:
    """Returns the outcome of an action, followed by the cause if it did not work."""
    outcome = _VERDICT_LABELS[verdict.outcome]
    return f"{outcome}: {verdict.seen}" if verdict.outcome != "worked" and verdict.seen else outcome


def format_http_error(status: int) -> str:
    """Returns a clause such as "the site answered with error 404 (Not Found)"."""
    with suppress(ValueError):
        return f"the site answered with error {status} ({HTTPStatus(status).phrase})"
    return f"the site answered with error {status}"


def format_load_failure(page: Page) -> str:
    """Returns why a page did not load: the browser's error, or else the HTTP status."""
    return page.error or format_http_error(page.status or 0)


def format_constraint_value(constraint: Constraint) -> str:
    """Returns the value with its operator and unit, such as "at most 30 USD"."""
    return constraint.describe().removeprefix(f"{constraint.key}: ")


def format_qualifier(constraint: Constraint) -> str:
    """Returns the constraint as words that can follow a noun: "rated 4 stars and up", "with colour Blue"."""
    key, value = constraint.key, format_constraint_value(constraint)
    if constraint.kind == "site":
        return f"not on {' or '.join(constraint.texts)}" if constraint.op == "not" else f"on {value}"
    if constraint.kind in ("episode", "terminal_action"):
        preposition = "at" if constraint.kind == "episode" else "using"
        return f'{preposition} "{value}"'
    if constraint.kind == "sort":
        return f'sorted by "{value}"'
    if constraint.kind == "location" and key in ("from", "to"):
        return f"{key} {value}"
    if constraint.op == "not":
        excluded = " or ".join(constraint.texts)
        return f"without {excluded}" if key == "exclude" else f"with a {key} other than {excluded}"
    if participle := {"rating": "rated", "price": "priced"}.get(key.casefold()):
        return f"{participle} {value}"
    return f'with "{value}"' if key == "feature" or contains_phrase(value, key) else f"with {key} {value}"


def format_claim(constraint: Constraint) -> str:
    """Returns what is true if the constraint is met, as a clause that can follow "I could not confirm that"."""
    key, value = constraint.key, format_constraint_value(constraint)
    if constraint.id == SUBJECT_CHECK_ID:
        return f'what I found matches "{value}"'
    if constraint.id == QUANTITY_CHECK_ID:
        return f"the site took a quantity of {value}"
    if constraint.id.startswith(REFERENCE_CHECK_PREFIX):
        return f"I followed what the page says on {value}"
    if constraint.id.startswith(TASK_CHECK_PREFIX):
        return _as_clause(value) if key == "outcome" else f'"{value}" was taken care of'
    if constraint.op == "not" and key == "exclude":
        return f"it has no {' or '.join(constraint.texts)}"
    claims = {
        "site": f"this is {value}",
        "episode": f'this is the page "{value}"',
        "sort": f'the list is sorted by "{value}"',
        "terminal_action": f'"{value}" went through',
    }
    if constraint.kind in claims:
        return claims[constraint.kind]
    if constraint.kind == "location" and key in ("from", "to"):
        return f"the route is {key} {value}"
    return f'"{value}" applies' if key == "feature" or contains_phrase(value, key) else f"the {key} is {value}"


def _as_clause(statement: str) -> str:
    """Turns "The form was sent." into "the form was sent". Only an article is lowered: other words may be names."""
    first, space, rest = statement.rstrip(".").partition(" ")
    return f"{first.lower() if first in ('The', 'A', 'An') else first}{space}{rest}"


def format_task_claim(check_id: str, intent: Intent) -> str:
    """Like `format_claim`, for a check of the task itself, such as of its subject or its quantity."""
    for constraint in implied_constraints(intent):
        if constraint.id == check_id:
            return format_claim(constraint)
    return "the skill worked as it did before" if check_id == SKILL_CHECK_ID else "all that you asked for was done"


def format_unconfirmed(claims: list[tuple[str, Check]]) -> str:
    """Returns a sentence for each unconfirmed claim, with what its check saw instead."""
    causes = {check.seen for _, check in claims if check.constraint_id != REQUEST_CHECK_ID}
    sentences = []
    for claim, check in claims:
        # The check of the whole request adds nothing if another check already gives the same cause.
        if check.constraint_id == REQUEST_CHECK_ID and check.seen in causes:
            continue
        cause = f": {check.seen}" if check.seen else ""
        sentences.append(as_sentence(f"I could not confirm that {claim}{cause}"))
    return " ".join(sentences)
