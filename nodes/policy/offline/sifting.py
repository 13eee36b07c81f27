"""Narrows and orders a list by its own entries, where the site has no control for it."""

from asusual.core.execution import Decision, Situation
from asusual.nodes.policy.offline.moves import failed, found, keeping
from asusual.nodes.policy.offline.picking import gather, left_over

MAX_NAMED = 20
"""A longer answer is no longer read."""


def sift(situation: Situation) -> Decision:
    """Reads every page of the list, and answers with the results that fit."""
    gathered = gather(situation, None)
    if isinstance(gathered, Decision):
        return gathered
    matches = gathered.trail.findings.matches
    if not matches:
        wanted = " and ".join(constraint.describe() for constraint in left_over(gathered)[0])
        return keeping(gathered, failed(f"None of the results meets {wanted or 'the request'}."))
    more = f"; and {len(matches) - MAX_NAMED} more" if len(matches) > MAX_NAMED else ""
    names = "; ".join(item.title for item in matches[:MAX_NAMED])
    answer = f"{len(matches)} {'result fits' if len(matches) == 1 else 'results fit'}: {names}{more}"
    return keeping(found(gathered, sifted=True), Decision(kind="step_done", answer=answer, note=answer))
