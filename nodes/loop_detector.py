"""Detects a run that is getting nowhere, and names a recovery that escalates each time the last one did not help.

This is the only place that looks for loops. Two other mechanisms also keep an action from being repeated, for other
reasons:

- At-most-once safety. The action pipeline's journal and `graphs.hosting.forks` refuse to make the same change to a
  site twice, whichever policy and loop detector are in use.
- Choosing a candidate. The offline policy's `Attempts` picks the next control that it has not tried for a purpose.
"""

from typing import NamedTuple, get_args

from asusual.core.execution import Loop, Recovery, Step
from asusual.core.web.signature import ActionSignature

RECOVERY_ESCALATION: tuple[Recovery, ...] = get_args(Recovery)
MAX_IDLE_STEPS = 3  # a miss and one other try are ordinary
MAX_STEPS_WITHOUT_PROGRESS = 6  # enough to retrace a search, its refinements and a result


class FingerprintLoopDetector:
    """Finds loops by comparing the actions and page fingerprints of a run's steps."""

    async def detect(self, steps: list[Step]) -> Loop | None:
        """Returns the loop that the last step is part of, if any.

        The detector holds no state, so it works out the escalation level from all steps since the last progress.
        """
        start = _last_progress_index(steps) + 1
        loop, level = None, -1
        for end in range(start + 1, len(steps) + 1):
            loop = _diagnose(steps[:end], stalled=end - start)
            if loop:
                level = max(level + 1, RECOVERY_ESCALATION.index(loop.recovery))
                level = min(level, len(RECOVERY_ESCALATION) - 1)
                loop.recovery = RECOVERY_ESCALATION[level]
        return loop


class _Attempt(NamedTuple):
    action: ActionSignature
    url: str | None
    """Set for a change to the site: "Add to cart" on two products' pages is two changes."""


def _last_progress_index(steps: list[Step]) -> int:
    """Returns the index of the last step that worked and reached a new page or had a new side effect, or -1."""
    seen_pages: set[str] = set()
    attempts: set[_Attempt] = set()
    last = -1
    for index, step in enumerate(steps):
        seen_pages.add(step.before)
        attempt = _attempt_of(step)
        has_side_effect = step.changes_state or step.action.kind == "tool"
        is_new = step.after not in seen_pages or (has_side_effect and attempt not in attempts)
        if step.verdict.outcome == "worked" and is_new:
            last = index
        seen_pages.add(step.after)
        attempts.add(attempt)
    return last


def _diagnose(steps: list[Step], stalled: int) -> Loop | None:
    """Returns the loop that the last step shows, with the mildest recovery that could help.

    `stalled` is the number of steps, including the last, that were taken since the run made progress.
    """
    *earlier, last = steps
    action = last.action.describe()
    if _is_idle(last):
        tries = _count_idle_tries(steps, stalled)
        because = f": {last.verdict.seen}" if last.verdict.seen else ""
        if tries > 1 and last.action.kind != "wait":
            reason = f"{action} was tried {tries} times{because}"
            return Loop(kind="repeat", recovery=_initial_recovery(last), reason=reason)
        if stalled >= MAX_IDLE_STEPS and all(map(_is_idle, steps[-MAX_IDLE_STEPS:])):
            reason = f"the last {MAX_IDLE_STEPS} steps achieved nothing{because}"
            return Loop(kind="no_progress", recovery=_initial_recovery(last), reason=reason)
    # Going back to a known page once is how a list is worked through. Twice in a row, along a known path, is a cycle.
    elif stalled > 1 and any(_page_transition(step) == _page_transition(last) for step in earlier):
        return Loop(kind="cycle", recovery="other_control", reason=f"{action} leads round the same pages again")
    if stalled >= MAX_STEPS_WITHOUT_PROGRESS:
        return Loop(kind="no_progress", recovery="other_route", reason=f"{stalled} steps have reached no new page")
    return None


def _count_idle_tries(steps: list[Step], stalled: int) -> int:
    """Counts how often the last step's action achieved nothing, on the same page or since the last progress."""
    last, since_progress = steps[-1], steps[-stalled:]
    attempt = _attempt_of(last)
    return sum(
        _is_idle(step) and _attempt_of(step) == attempt and (step.before == last.before or step in since_progress)
        for step in steps
    )


def _initial_recovery(step: Step) -> Recovery:
    if step.verdict.outcome == "blocked":
        return "clear_obstacle"
    if step.verdict.outcome == "wrong_effect":
        return "other_control"
    return "wait"


def _is_idle(step: Step) -> bool:
    """Returns whether the step failed or left the page as it was."""
    return step.verdict.outcome != "worked" or step.before == step.after


def _attempt_of(step: Step) -> _Attempt:
    return _Attempt(ActionSignature.of(step.action), step.url_before if step.changes_state else None)


def _page_transition(step: Step) -> tuple[str | None, str, str]:
    return step.plan_step, step.before, step.after
