"""Events and requests as text."""

from asusual.core.constraints import Request
from asusual.core.events import Event
from asusual.core.text.strings import truncate_line
from asusual.tools.chat.prompting import format_section, join_lines

MAX_REQUEST_CHARS = 8_000
MAX_ANSWER_CHARS = 1_500
MAX_CONTEXT_LINE_CHARS = 300


def summarise_event(event: Event) -> str:
    name = event.target.name if event.target else None
    own = [event.text, name, event.value] if event.text or name or event.value else [event.title]
    if event.action in ("visit", "purchase", "book", "cancel"):
        own.insert(0, event.title)
    return ", ".join(dict.fromkeys(filter(None, own)))


def format_request(request: Request) -> str:
    """The request with all that the user has added, for a prompt."""
    previous = request.previous
    answers = (
        f"{id}: {truncate_line(answer, MAX_ANSWER_CHARS) or 'no preference'}" for id, answer in request.answers.items()
    )
    return join_lines(
        f"Today: {request.now:%a %Y-%m-%d %H:%M}",
        previous and f"Last request: {truncate_line(previous.request, MAX_CONTEXT_LINE_CHARS)}",
        previous and previous.answer and f"Its answer: {truncate_line(previous.answer, MAX_ANSWER_CHARS)}",
        f"Request: {request.text[:MAX_REQUEST_CHARS]}",
        request.start_url and f"Start at: {truncate_line(request.start_url, MAX_CONTEXT_LINE_CHARS)}",
        format_section("The user's answers", answers),
    )
