"""Actions, constraints and checks as a person reads them. Their `describe()` methods are the forms for prompts."""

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
    """Such as: choose "Price low to high" in "Sort by"."""
    verb = _ACTION_VERBS[action.kind][past]
    name = f'"{action.target.name}"' if action.target and action.target.name else ""
    if action.kind in ("type", "select", "upload"):
        return f'{verb} "{action.value}"' + f" in {name}" * bool(name)
    if action.kind == "tool":
        arguments = json.dumps(action.arguments, ensure_ascii=False)
        return f"{verb} {action.value}" + f" with {arguments}" * bool(action.arguments)
    if action.kind in ("navigate", "press", "scroll"):
        return f"{verb} {action.value or ''}".strip() + f" in {name}" * bool(name)
    if action.kind in ("back", "wait", "read"):
        return verb
    verb = f"right-{verb}" if (action.kind, action.value) == ("click", "right") else verb
    written = f', writing "{action.value}"' if action.kind == "edit" and action.value else ""
    return f"{verb} {name or 'an unlabelled control'}{written}"


def format_verdict(verdict: Verdict) -> str:
    """What came of a step, with the cause if it did not work."""
    outcome = _VERDICT_LABELS[verdict.outcome]
    return f"{outcome}: {verdict.seen}" if verdict.outcome != "worked" and verdict.seen else outcome


def format_http_error(status: int) -> str:
    """Such as: the site answered with error 404 (Not Found)."""
    with suppress(ValueError):
        return f"the site answered with error {status} ({HTTPStatus(status).phrase})"
    return f"the site answered with error {status}"


def format_load_failure(page: Page) -> str:
    """Why a broken page did not load."""
    return page.error or format_http_error(page.status or 0)


def format_constraint_value(constraint: Constraint) -> str:
    """Its value with its bound and unit: "at most 30 USD"."""
    return constraint.describe().removeprefix(f"{constraint.key}: ")


def format_qualifier(constraint: Constraint) -> str:
    """The constraint as words that follow a noun: "rated 4 stars and up", "with colour Blue"."""
    key, value = constraint.key, format_constraint_value(constraint)
    if constraint.kind == "site":
        return f"not on {' or '.join(constraint.texts)}" if constraint.op == "not" else f"on {value}"
    if constraint.kind in ("episode", "terminal_action"):
        return f'{"at" if constraint.kind == "episode" else "using"} "{value}"'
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
    """What is true if the constraint is met, as words that follow "I could not confirm that"."""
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
    """Only an article loses its capital, since another first word may be a name."""
    first, space, rest = statement.rstrip(".").partition(" ")
    return f"{first.lower() if first in ('The', 'A', 'An') else first}{space}{rest}"


def format_task_claim(id: str, intent: Intent) -> str:
    """`format_claim` for one of the checks of the task itself."""
    implied = (format_claim(each) for each in implied_constraints(intent) if each.id == id)
    return next(
        implied, "the skill worked as it did before" if id == SKILL_CHECK_ID else "all that you asked for was done"
    )


def format_unconfirmed(claims: list[tuple[str, Check]]) -> str:
    """One sentence for each claim whose check is not met, with what the page showed instead."""
    # That the request as a whole is in doubt adds nothing, unless its check gives a cause of its own.
    given = {check.seen for _, check in claims if check.constraint_id != REQUEST_CHECK_ID}
    claims = [
        (text, check) for text, check in claims if check.constraint_id != REQUEST_CHECK_ID or check.seen not in given
    ]
    return " ".join(
        as_sentence(f"I could not confirm that {text}" + f": {check.seen}" * bool(check.seen)) for text, check in claims
    )
