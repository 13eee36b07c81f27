"""Notices a run that is getting nowhere, and names a recovery that climbs each time the last one did not help."""

from typing import get_args

from asusual.core.execution import Loop, Recovery, Step

RECOVERY_ESCALATION: tuple[Recovery, ...] = get_args(Recovery)
MAX_IDLE_STEPS = 3  # a miss and one other try are ordinary
MAX_STEPS_WITHOUT_PROGRESS = 6  # enough to retrace a search, its refinements and a result


class FingerprintLoopDetector:
    async def detect(self, steps: list[Step]) -> Loop | None:
        """Holds no state, so the rung is found by going over the steps since the run last got somewhere."""
        start, loop, rung = _last_progress_index(steps) + 1, None, -1
        for end in range(start + 1, len(steps) + 1):
            loop = _diagnose(steps[:end], stalled=end - start)
            if loop:
                rung = min(max(rung + 1, RECOVERY_ESCALATION.index(loop.recovery)), len(RECOVERY_ESCALATION) - 1)
                loop.recovery = RECOVERY_ESCALATION[rung]
        return loop


def _last_progress_index(steps: list[Step]) -> int:
    """The last step that worked and either reached a page not seen before or changed something on the site."""
    seen: set[str] = set()
    done: set[tuple[object, ...]] = set()
    last = -1
    for index, step in enumerate(steps):
        seen.add(step.before)
        deed = step.changes_state or step.action.kind == "tool"
        if step.verdict.outcome == "worked" and (
            step.after not in seen or (deed and _action_signature(step) not in done)
        ):
            last = index
        seen.add(step.after)
        done.add(_action_signature(step))
    return last


def _diagnose(steps: list[Step], stalled: int) -> Loop | None:
    """What the last step shows, with the lowest rung that could help."""
    *earlier, last = steps
    action = last.action.describe()
    if _is_idle(last):
        recent = earlier[len(steps) - stalled :]
        tries = 1 + sum(
            _is_idle(step)
            and _action_signature(step) == _action_signature(last)
            and (step.before == last.before or step in recent)
            for step in earlier
        )
        because = f": {last.verdict.seen}" if last.verdict.seen else ""
        if tries > 1 and last.action.kind != "wait":
            return Loop(
                kind="repeat", recovery=_initial_recovery(last), reason=f"{action} was tried {tries} times{because}"
            )
        if stalled >= MAX_IDLE_STEPS and all(map(_is_idle, steps[-MAX_IDLE_STEPS:])):
            reason = f"the last {MAX_IDLE_STEPS} steps achieved nothing{because}"
            return Loop(kind="no_progress", recovery=_initial_recovery(last), reason=reason)
    # One return to a known page is how a list is worked through; two in a row along a known path is a circle.
    elif stalled > 1 and any(_page_transition(step) == _page_transition(last) for step in earlier):
        return Loop(kind="cycle", recovery="other_control", reason=f"{action} leads round the same pages again")
    if stalled >= MAX_STEPS_WITHOUT_PROGRESS:
        return Loop(kind="no_progress", recovery="other_route", reason=f"{stalled} steps have reached no new page")
    return None


def _initial_recovery(step: Step) -> Recovery:
    if step.verdict.outcome == "blocked":
        return "clear_obstacle"
    if step.verdict.outcome == "wrong_effect":
        return "other_control"
    return "wait"


def _is_idle(step: Step) -> bool:
    return step.verdict.outcome != "worked" or step.before == step.after


def _action_signature(step: Step) -> tuple[object, ...]:
    """The action by what it names, since element numbers change with each observation."""
    action = step.action
    target = action.target.model_dump_json() if action.target else action.element
    return action.kind, target, action.value, repr(action.arguments), step.url_before if step.changes_state else None


def _page_transition(step: Step) -> tuple[object, ...]:
    return step.plan_step, step.before, step.after
