"""Makes sense of what the user replies to a paused run."""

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
    first = questions[0]
    reply = _coerce_reply(given, first)
    if reply.in_reply_to not in (None, first.text):
        raise InputError(f"The run has moved on since that question was put. It now asks: {first.text}")
    if first.kind == "clarify":
        by_id = {question.id: question for question in questions}
        if not reply.answers or reply.answers.keys() - by_id.keys():
            raise InputError(f"The run is waiting for an answer to: {first.text} (question ids: {', '.join(by_id)})")
        return Reply(answers={id: answer.strip() for id, answer in reply.answers.items()})
    if first.kind == "review" and (reply.plan or reply.constraints):
        return reply
    if reply.approve is None:
        raise InputError(f"The run is waiting for a yes or a no to: {first.text}")
    return reply


def parse_yes_no(text: str) -> bool | None:
    """None unless every word says the same. One word more, or a question mark, may be a condition or a doubt."""
    words = set(_FILLER.sub(" ", text.casefold()).split())
    if words and words <= _YES:
        return True
    return False if words and words <= _NO else None


def _coerce_reply(given: object, question: Question) -> Reply:
    if isinstance(given, Reply):
        return given
    if isinstance(given, Plan):
        return Reply(plan=given)
    if isinstance(given, bool):
        return Reply(approve=given)
    if isinstance(given, str | int | float):
        if question.kind == "clarify":
            return Reply(answers={question.id: str(given)})
        return Reply(approve=parse_yes_no(str(given)))
    if isinstance(given, Mapping):
        fields = given.keys() <= Reply.model_fields.keys()
        try:
            return Reply.model_validate(given if fields else {"plan" if "steps" in given else "answers": given})
        except ValidationError as error:
            raise InputError(f"The reply cannot be used: {format_validation_error(error)}.") from None
    return Reply()
