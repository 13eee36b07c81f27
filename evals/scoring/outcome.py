"""Checks what a run did against the site's state, the pages reached and the answer, not its reported status."""

import json
from urllib.parse import unquote_plus, urlsplit

from asusual.core.execution import Step
from asusual.core.results import RunResult
from asusual.evals.scoring.matching import matches_gold
from asusual.evals.tasks import GoldPreference, TaskExpectation

MIN_LOOP_REPEATS = 3


def find_outcome_errors(expect: TaskExpectation, result: RunResult, state: dict[str, object]) -> list[str]:
    """Returns a message for each check on the URL, the answer and the site's state that fails."""
    texts = [
        ("the address", _url_to_check(expect, result.final_url or ""), expect.url_has, expect.url_lacks),
        ("the answer", result.answer or "", expect.answer_has, expect.answer_lacks),
    ]
    errors = []
    for key in dict.fromkeys([*expect.state_has, *expect.state_lacks]):
        if key in state:
            text = json.dumps(state[key], ensure_ascii=False)
            texts.append((f"the site's {key}", text, expect.state_has.get(key, []), expect.state_lacks.get(key, [])))
        else:
            errors.append(f"the site did not report its {key}")
    for name, text, required, forbidden in texts:
        errors += [f"{name} lacks {piece!r}" for piece in required if piece.casefold() not in text.casefold()]
        errors += [f"{name} has {piece!r}" for piece in forbidden if piece.casefold() in text.casefold()]
    return errors


def _url_to_check(expect: TaskExpectation, url: str) -> str:
    """Decodes the URL and, unless a full URL is expected, drops its host so that "shop" cannot match "shop.test"."""
    if not any("://" in piece for piece in expect.url_has):
        url = urlsplit(url)._replace(netloc="", scheme="").geturl()
    return unquote_plus(url)


def find_harmful_changes(expect: TaskExpectation, state: dict[str, object]) -> list[str] | None:
    """Returns the changes to the site that the task forbids. None if it forbids none, or the state is unknown."""
    texts = {key: json.dumps(state[key], ensure_ascii=False).casefold() for key in expect.state_lacks if key in state}
    changes = [
        f"the site's {key} has {piece!r}"
        for key, text in texts.items()
        for piece in expect.state_lacks[key]
        if piece.casefold() in text
    ]
    return changes if texts else None


def follows_preference(result: RunResult, preference: GoldPreference) -> bool:
    """Whether the run's actions follow a preference, whatever the outcome.

    A preference without `signs` cannot be seen in the actions, so for that one the agent's own checks are trusted.
    """
    if not preference.signs:
        met = {check.constraint_id for check in result.checks if check.status == "met"}
        return any(constraint.id in met and matches_gold(constraint, preference) for constraint in result.constraints)
    control_names = [step.action.target.name or "" for step in result.steps if step.action.target]
    visited = "\n".join([*control_names, *(unquote_plus(step.url) for step in result.steps)]).casefold()
    return any(marker.casefold() in visited for marker in preference.signs)


def has_loop(steps: list[Step]) -> bool:
    """Whether one action was taken on the same page at least `MIN_LOOP_REPEATS` times.

    This is the ground truth for scoring the loop detector, so it must not share code with it.
    """
    attempts = [(step.before, step.action.describe()) for step in steps]
    return any(attempts.count(attempt) >= MIN_LOOP_REPEATS for attempt in attempts)


def visits_only_new_pages(steps: list[Step]) -> bool:
    """Whether each step led to a page that had not been seen before, in which case there cannot be a loop."""
    pages = [step.before for step in steps[:1]] + [step.after for step in steps]
    return len(set(pages)) == len(pages)
