"""A model's answer that needs no browser ends the run as `done`, and no checker sees it. Code tests it here."""

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.roles import Extractor
from asusual.nodes.extractor.model.prompt import has_history
from asusual.nodes.extractor.offline.extractor import MAX_QUOTED_REQUEST_CHARS


async def validate_direct_answer(
    resolution: Resolution, request: Request, evidence: Evidence, rules: Extractor
) -> Resolution:
    """Drops an answer that rests on nothing, or that stands in for a change which the request asks for."""
    intent = resolution.intent
    if intent.goal not in ("recall", "none") or resolution.statements:
        return resolution
    if _asks_for_change(await rules.extract(request, evidence), is_question=intent.goal == "recall"):
        # The two readings disagree, so neither is acted on.
        resolution.answer, intent.not_understood = None, [intent.summary[:MAX_QUOTED_REQUEST_CHARS]]
    elif intent.goal == "recall" and not (has_history(evidence) or _has_entries(evidence) or request.previous):
        resolution.answer = None
    return resolution


def _has_entries(evidence: Evidence) -> bool:
    entries = evidence.entries
    return bool(entries and (entries.found or entries.similar or entries.others))


def _asks_for_change(by_rule: Resolution, *, is_question: bool) -> bool:
    """The rules may take a question about the history for a change, so against one they must have read every word."""
    intent = by_rule.intent
    stated = any(each.kind == "terminal_action" and each.source == "request" for each in by_rule.constraints)
    is_sure = (stated or intent.goal == "act") and not intent.not_understood
    return not intent.read_only and (is_sure or not is_question)
