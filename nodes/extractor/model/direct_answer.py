"""Validates a model's answer that needs no browser. Such an answer ends the run as `done`, and no checker sees it."""

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.roles import Extractor
from asusual.nodes.extractor.draft import MAX_QUOTED_REQUEST_CHARS
from asusual.nodes.extractor.model.prompt import has_history


async def validate_direct_answer(
    resolution: Resolution, request: Request, evidence: Evidence, rules: Extractor
) -> Resolution:
    """Drops an answer that has no evidence, or that the model gave instead of making a requested change."""
    intent = resolution.intent
    if intent.goal not in ("recall", "none") or resolution.statements:
        return resolution
    if _asks_for_change(await rules.extract(request, evidence), is_question=intent.goal == "recall"):
        # The model and the rules disagree, so act on neither.
        resolution.answer = None
        intent.not_understood = [intent.summary[:MAX_QUOTED_REQUEST_CHARS]]
    elif intent.goal == "recall" and not (has_history(evidence) or _has_entries(evidence) or request.previous):
        resolution.answer = None
    return resolution


def _has_entries(evidence: Evidence) -> bool:
    entries = evidence.entries
    return bool(entries and (entries.found or entries.similar or entries.others))


def _asks_for_change(by_rule: Resolution, *, is_question: bool) -> bool:
    """Returns whether the rules found a change in the request.

    The rules can mistake a question about the history for a change. They overrule a model that saw such a question only
    if they understood every word.
    """
    intent = by_rule.intent
    stated = any(
        constraint.kind == "terminal_action" and constraint.source == "request" for constraint in by_rule.constraints
    )
    is_sure = (stated or intent.goal == "act") and not intent.not_understood
    return not intent.read_only and (is_sure or not is_question)
