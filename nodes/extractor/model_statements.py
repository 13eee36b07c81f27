"""Statements as a model reads them. Code keeps only those that the user's own words bear out."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from asusual.core.constraints import Resolution
from asusual.core.habits import Habit
from asusual.core.sites import site_of
from asusual.core.text import words
from asusual.memory.statements import new_statement
from asusual.nodes.common.habits import from_habit
from asusual.nodes.extractor.model_reply import MOST_STATEMENTS, Preference, Short, Statement
from asusual.nodes.extractor.model_support import drafted, holds_words
from asusual.nodes.reading.amounts import amounts_in
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import instructions, joined, section, within

STATEMENTS = instructions(__file__, "model_statements.md")
SYSTEM = (
    "The user asks a web agent to remember a message. Reply in JSON.\n"
    f"{STATEMENTS}\n"
    "Values are short; bounds are bare numbers with lte or gte; `not` is for what is avoided, one statement each.\n"
    "not_understood: the parts of the message that are no such statement, courtesies apart."
)
EARLIER_ROOM = 3_000  # characters

_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|^>.*', re.MULTILINE)


class Statements(BaseModel):
    statements: list[Statement] = Field(default_factory=list, max_length=MOST_STATEMENTS)
    not_understood: list[Short] = Field(default_factory=list, max_length=4)


async def read_with_model(chat: Chat, text: str, habits: Sequence[Habit]) -> tuple[list[Habit], list[str]] | None:
    """The statements and the words that are none, or None if the model gives no answer. It sees no history."""
    earlier = [
        f"{from_habit(each, hard=True).describe()} (topics: {', '.join(each.topics) or 'none'})"
        for each in reversed(habits)
        if each.said and each.enabled
    ]

    def write(share: float) -> str:
        return joined(section("Earlier statements", within(earlier, EARLIER_ROOM * share)), f"Message: {text}")

    if (reply := await chat.attempt(SYSTEM, write, Statements)) is None:
        return None
    statements, doubted = _borne_out(reply.statements, text)
    return statements, [*filter(str.strip, reply.not_understood), *doubted]


def with_statements(resolution: Resolution, statements: Sequence[Statement], message: str) -> Resolution:
    if resolution.intent.goal != "none":
        # A weak model fills every field. The bare name of what a task is about says nothing of later tasks.
        statements = [each for each in statements if not {*words(each.words)} <= {*words(resolution.intent.subject)}]
    resolution.statements, doubted = _borne_out(statements, message)
    resolution.notices += [f"I did not understand “{said}” well enough to remember it." for said in doubted]
    if statements and resolution.intent.goal == "none":
        # The model's own answer would promise to remember.
        resolution.answer = None
        resolution.intent.not_understood += [] if resolution.statements else doubted or [message]
    return resolution


def _borne_out(statements: Sequence[Statement], message: str) -> tuple[list[Habit], list[str]]:
    """Also gives the words of those that the message holds, but not with the value that the model gave.

    A page's text reaches the model in the trails and the last answer. Nothing from there can pass.
    """
    habits, doubted = [], []
    for statement in statements:
        said = _as_written(statement.words, message)
        if said and (habit := _habit(statement, said, message)):
            habits.append(habit)
        elif said:
            doubted.append(said)
    return habits, doubted


def _as_written(quote: str, message: str) -> str | None:
    """A name may stand in quotation marks, but a whole statement in them is somebody else's."""
    pieces = re.findall(r"\w+", quote)
    quoted = [found.span() for found in _QUOTED.finditer(message) if found[0] != message.strip()]
    spelled = r"\W*".join(map(re.escape, pieces)) + r"[\"”»)%€£$+]*"
    for found in re.finditer(spelled, message, re.IGNORECASE) if pieces else ():
        if not any(start <= found.start() and found.end() <= end for start, end in quoted):
            return found[0]
    return None


def _habit(statement: Statement, said: str, message: str) -> Habit | None:
    kind = statement.kind
    fields = statement.model_dump(include={"key", "op", "values", "unit"})
    given = drafted(Preference(kind="attribute" if kind == "site" else kind, **fields))
    site = site_of(statement.site) if statement.site.strip() else None
    if given is None or (site and site not in message.lower()):
        return None
    figures = {f"{figure:.10g}" for amount in amounts_in(said) for figure in (amount.low, amount.high)}
    if not all(text in figures or holds_words(said, text) for text in given.texts):
        return None
    if kind == "site":
        if "." not in given.texts[0] or not (host := site_of(given.texts[0])):
            return None
        given, site = given.model_copy(update={"kind": kind, "key": kind, "value": host}), None
    topics = [topic.strip() for topic in statement.topics if words(topic)]
    return new_statement(
        said,
        given.key,
        given.value,
        kind=given.kind,
        op=given.op,
        unit=given.unit,
        topics=topics,
        site=site,
        required=statement.strict and bool(topics),
        enabled=not statement.ended,
    )
