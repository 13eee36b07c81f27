"""Parses the user's reply to a paused run."""

import re
from collections.abc import Mapping

from pydantic import ValidationError

from asusual.core.constraints import Question
from asusual.core.errors import InputError, format_validation_error
from asusual.core.execution import Plan
from asusual.core.results import Reply

AnyReply = Reply | Plan | str | bool | Mapping[str, object] | None
# Each of these can approve a payment, so the list is independent of the guard's button labels.
_YES = {
    "yes", "y", "ok", "okay", "sure", "true", "approve", "approved", "confirm", "proceed", "submit", "go", "continue",
    "done", "ja", "bestätigen", "oui", "confirmer", "sí", "confirmar",
}  # fmt: skip
_NO = {"no", "n", "deny", "decline", "reject", "false", "stop", "cancel"}
_FILLER = re.compile(r"\b(please|thanks|thank you|(?<=go )ahead)\b|[,.!]")


def parse_reply(given: object, questions: list[Question]) -> Reply:
    """Returns the reply as a `Reply`. Raises `InputError` unless it answers the open questions."""
    first = questions[0]
    reply = _coerce_reply(given, first)
    if reply.in_reply_to not in (None, first.text):
        raise InputError(f"The run has moved on since that question was put. It now asks: {first.text}")
    if first.kind == "clarify":
        by_id = {question.id: question for question in questions}
        if not reply.answers or reply.answers.keys() - by_id.keys():
            raise InputError(f"The run is waiting for an answer to: {first.text} (question ids: {', '.join(by_id)})")
        return Reply(answers={question_id: answer.strip() for question_id, answer in reply.answers.items()})
    if first.kind == "review" and (reply.plan or reply.constraints):
        return reply
    if reply.approve is None:
        raise InputError(f"The run is waiting for a yes or a no to: {first.text}")
    return reply


def parse_yes_no(text: str) -> bool | None:
    """Returns True or False if every word says yes or every word says no, and None otherwise.

    "Yes, go ahead please" is True. "yes if cheap" and "yes?" are None, since anything more may be a condition or a
    doubt.
    """
    words = set(_FILLER.sub(" ", text.casefold()).split())
    if words and words <= _YES:
        return True
    return False if words and words <= _NO else None


def _coerce_reply(value: object, question: Question) -> Reply:
    """Converts any of the accepted forms to a `Reply`. A mapping may be a reply, a plan, or answers by id."""
    if isinstance(value, Reply):
        return value
    if isinstance(value, Plan):
        return Reply(plan=value)
    if isinstance(value, bool):
        return Reply(approve=value)
    if isinstance(value, str | int | float):
        if question.kind == "clarify":
            return Reply(answers={question.id: str(value)})
        return Reply(approve=parse_yes_no(str(value)))
    if isinstance(value, Mapping):
        has_reply_fields = value.keys() <= Reply.model_fields.keys()
        try:
            return Reply.model_validate(
                value if has_reply_fields else {"plan" if "steps" in value else "answers": value}
            )
        except ValidationError as error:
            raise InputError(f"The reply cannot be used: {format_validation_error(error)}.") from None
    return Reply()
