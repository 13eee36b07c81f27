"""Completes a request that follows up the previous one: "the cheaper one", "now in blue", "what about tents?"."""

from dataclasses import replace

from asusual.core.constraints import Constraint, PreviousRun
from asusual.core.web.sites import is_on_sites
from asusual.nodes.parsing.request import ParsedRequest


def is_follow_up(parsed: ParsedRequest, previous: PreviousRun | None) -> bool:
    if previous is None or parsed.intent.goal in ("revisit", "recall", "none"):
        return False
    if parsed.intent.goal == "form":
        return previous.intent.goal == "form"
    return not parsed.intent.subject or parsed.changes_subject


def resolve_follow_up(parsed: ParsedRequest, previous: PreviousRun | None) -> tuple[ParsedRequest, list[Constraint]]:
    """Returns the request with the previous subject filled in, and the previous constraints that carry over.

    The list position, the question and the terminal action apply only to the previous request, so they are dropped.
    """
    if previous is None or not is_follow_up(parsed, previous):
        return parsed, []
    intent, previous_intent = parsed.intent, previous.intent
    if not intent.subject:
        # If the previous request was not fully understood, "the first one" of its results may be wrong too.
        intent = intent.model_copy(update={"not_understood": [*intent.not_understood, *previous_intent.not_understood]})
    kept = [constraint for constraint in previous.constraints if constraint.kind not in ("terminal_action", "episode")]
    if leaves_site := any(
        constraint.kind == "site" and is_on_sites(constraint.texts[0], parsed.avoided_sites) for constraint in kept
    ):
        # Habits and remembered controls are specific to the site that the user is leaving.
        kept = [
            constraint.model_copy(update={"via": None})
            for constraint in kept
            if constraint.kind != "site" and constraint.source == "request"
        ]
    refines = (
        intent.pick > 1
        or parsed.has_position
        or any(constraint.kind != "terminal_action" for constraint in parsed.stated)
    )
    ended_on_item = previous_intent.goal in ("open", "act", "revisit") and previous.final_url
    if (
        ended_on_item
        and not (refines or leaves_site)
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
        return replace(
            parsed, intent=intent.model_copy(update={"goal": "revisit", "subject": previous_intent.subject})
        ), [page]
    if intent.subject:
        # A brand or a budget may have been meant for the old subject only; habits are looked up afresh.
        return parsed, [
            constraint for constraint in kept if constraint.kind == "site" or constraint.source == "request"
        ]
    goal = "form" if previous_intent.goal == "form" and intent.goal != "act" else intent.goal
    return replace(parsed, intent=intent.model_copy(update={"goal": goal, "subject": previous_intent.subject})), kept
