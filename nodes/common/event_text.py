"""Short texts for an event and for a request, used in prompts and for embedding."""

from asusual.core.constraints import Request
from asusual.core.events import Event
from asusual.core.text.strings import truncate_line
from asusual.tools.chat.prompting import format_section, join_lines

MAX_REQUEST_CHARS = 8_000
MAX_ANSWER_CHARS = 1_500
MAX_CONTEXT_LINE_CHARS = 300


def summarise_event(event: Event) -> str:
    """Returns what the user typed, used or chose, or else the title. Visits and orders always have their title."""
    name = event.target.name if event.target else None
    parts = [event.text, name, event.value] if event.text or name or event.value else [event.title]
    if event.action in ("visit", "purchase", "book", "cancel"):
        parts.insert(0, event.title)
    return ", ".join(dict.fromkeys(filter(None, parts)))


def format_request(request: Request) -> str:
    """Returns the prompt lines for a request, with the previous turn and the user's answers to questions."""
    previous = request.previous
    answers = (
        f"{question_id}: {truncate_line(answer, MAX_ANSWER_CHARS) or 'no preference'}"
        for question_id, answer in request.answers.items()
    )
    return join_lines(
        f"Today: {request.now:%a %Y-%m-%d %H:%M}",
        previous and f"Last request: {truncate_line(previous.request, MAX_CONTEXT_LINE_CHARS)}",
        previous and previous.answer and f"Its answer: {truncate_line(previous.answer, MAX_ANSWER_CHARS)}",
        f"Request: {request.text[:MAX_REQUEST_CHARS]}",
        request.start_url and f"Start at: {truncate_line(request.start_url, MAX_CONTEXT_LINE_CHARS)}",
        format_section("The user's answers", answers),
    )
