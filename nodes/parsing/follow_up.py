"""A request that leans on the one before it: "the cheaper one", "now in blue", "what about tents?"."""

from dataclasses import replace

from asusual.core.constraints import Constraint, PreviousRun
from asusual.core.web.sites import is_on_sites
from asusual.nodes.parsing.request import ParsedRequest


def is_follow_up(reading: ParsedRequest, previous: PreviousRun | None) -> bool:
    if previous is None or reading.intent.goal in ("revisit", "recall", "none"):
        return False
    if reading.intent.goal == "form":
        return previous.intent.goal == "form"
    return not reading.intent.subject or reading.changes_subject


def resolve_follow_up(reading: ParsedRequest, previous: PreviousRun | None) -> tuple[ParsedRequest, list[Constraint]]:
    """The reading with the last subject filled in, and the last constraints that still hold unless restated.

    The pick, the question and what was done with the item belonged to the last request alone.
    """
    if previous is None or not is_follow_up(reading, previous):
        return reading, []
    intent, last = reading.intent, previous.intent
    if not intent.subject:
        # "The first one" of a list that was not what the user asked for is not what they want either.
        intent = intent.model_copy(update={"not_understood": [*intent.not_understood, *last.not_understood]})
    kept = [each for each in previous.constraints if each.kind not in ("terminal_action", "episode")]
    if moves := any(each.kind == "site" and is_on_sites(each.texts[0], reading.avoided_sites) for each in kept):
        # Habits, and the ways to apply a choice, belong to the site that is left.
        kept = [it.model_copy(update={"via": None}) for it in kept if it.kind != "site" and it.source == "request"]
    refines = intent.pick > 1 or reading.has_position or any(each.kind != "terminal_action" for each in reading.stated)
    on_an_item = last.goal in ("open", "act", "revisit") and previous.final_url
    if (
        on_an_item
        and not (refines or moves)
        and not intent.subject
        and (intent.goal in ("act", "open") or intent.question)
    ):
        page = Constraint(
            kind="episode",
            key="page",
            value=str(previous.final_url),
            source="request",
            why="the page of your last request",
        )
        return replace(reading, intent=intent.model_copy(update={"goal": "revisit", "subject": last.subject})), [page]
    if intent.subject:
        # A brand or a budget may have been meant for the old subject only; habits are looked up afresh.
        return reading, [each for each in kept if each.kind == "site" or each.source == "request"]
    goal = "form" if last.goal == "form" and intent.goal != "act" else intent.goal
    return replace(reading, intent=intent.model_copy(update={"goal": goal, "subject": last.subject})), kept
