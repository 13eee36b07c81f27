"""Events and requests as text."""

from asusual.core.constraints import Request
from asusual.core.events import Event
from asusual.tools.chat.prompting import clip, joined, section

LONGEST_REQUEST = 8_000
LONGEST_ANSWER = 1_500
LONGEST_REMARK = 300


def passage(event: Event) -> str:
    name = event.target.name if event.target else None
    own = [event.text, name, event.value] if event.text or name or event.value else [event.title]
    if event.action in ("visit", "purchase", "book", "cancel"):
        own.insert(0, event.title)
    return ", ".join(dict.fromkeys(filter(None, own)))


def request_lines(request: Request) -> str:
    """The request with all that the user has added, for a prompt."""
    previous = request.previous
    answers = (f"{id}: {clip(answer, LONGEST_ANSWER) or 'no preference'}" for id, answer in request.answers.items())
    return joined(
        f"Today: {request.now:%a %Y-%m-%d %H:%M}",
        previous and f"Last request: {clip(previous.request, LONGEST_REMARK)}",
        previous and previous.answer and f"Its answer: {clip(previous.answer, LONGEST_ANSWER)}",
        f"Request: {request.text[:LONGEST_REQUEST]}",
        request.start_url and f"Start at: {clip(request.start_url, LONGEST_REMARK)}",
        section("The user's answers", answers),
    )
