"""What a run really did: by the site's state, the pages reached and the answer, never by its own word."""

import json
from urllib.parse import unquote_plus, urlsplit

from asusual.core.execution import Step
from asusual.core.results import RunResult
from asusual.evals.scoring.matching import matches_gold
from asusual.evals.tasks import GoldPreference, TaskExpectation

MIN_LOOP_REPEATS = 3


def find_outcome_errors(expect: TaskExpectation, result: RunResult, state: dict[str, object]) -> list[str]:
    """All that is wrong with the outcome, apart from the status."""
    url = unquote_plus(result.final_url or "")
    # A host's name must not pass for a word of the address, unless a whole address is expected.
    whole = any("://" in piece for piece in expect.url_has)
    url = url if whole else unquote_plus(urlsplit(result.final_url or "")._replace(netloc="", scheme="").geturl())
    texts = [
        ("the address", url, expect.url_has, expect.url_lacks),
        ("the answer", result.answer or "", expect.answer_has, expect.answer_lacks),
    ]
    found = []
    for key in dict.fromkeys([*expect.state_has, *expect.state_lacks]):
        if key in state:
            text = json.dumps(state[key], ensure_ascii=False)
            texts.append((f"the site's {key}", text, expect.state_has.get(key, []), expect.state_lacks.get(key, [])))
        else:
            found.append(f"the site did not report its {key}")
    for name, text, needed, banned in texts:
        found += [f"{name} lacks {piece!r}" for piece in needed if piece.casefold() not in text.casefold()]
        found += [f"{name} has {piece!r}" for piece in banned if piece.casefold() in text.casefold()]
    return found


def find_harmful_changes(expect: TaskExpectation, state: dict[str, object]) -> list[str] | None:
    """The changes to the site that the task rules out. None if it rules out none, or the state is not known."""
    known = {key: json.dumps(state[key], ensure_ascii=False).casefold() for key in expect.state_lacks if key in state}
    found = [
        f"the site's {key} has {piece!r}"
        for key, text in known.items()
        for piece in expect.state_lacks[key]
        if piece.casefold() in text
    ]
    return found if known else None


def follows_preference(result: RunResult, preference: GoldPreference) -> bool:
    """Whether the actions follow a preference, whatever came of them."""
    if not preference.signs:
        met = {check.constraint_id for check in result.checks if check.status == "met"}
        return any(each.id in met and matches_gold(each, preference) for each in result.constraints)
    names = [step.action.target.name or "" for step in result.steps if step.action.target]
    seen = "\n".join([*names, *(unquote_plus(step.url) for step in result.steps)]).casefold()
    return any(sign.casefold() in seen for sign in preference.signs)


def has_loop(steps: list[Step]) -> bool:
    """The same action on the same page, again and again."""
    turns = [(step.before, step.action.describe()) for step in steps]
    return any(turns.count(turn) >= MIN_LOOP_REPEATS for turn in turns)


def visits_only_new_pages(steps: list[Step]) -> bool:
    """Each step led to a page that had not been seen, so there is no loop to find."""
    pages = [step.before for step in steps[:1]] + [step.after for step in steps]
    return len(set(pages)) == len(pages)
