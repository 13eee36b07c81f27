"""Statements as a model reads them. Code keeps only those that the user's own words bear out."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from asusual.core.constraints import Resolution
from asusual.core.habits import Habit
from asusual.core.text.matching import contains_all_words, split_words
from asusual.core.web.sites import site_of
from asusual.memory.profile.statements import new_statement
from asusual.nodes.common.habits import constraint_from_habit
from asusual.nodes.extractor.model.grounding import constraint_from_proposal
from asusual.nodes.extractor.model.reply import MAX_STATEMENTS, ProposedConstraint, ShortText, Statement
from asusual.nodes.parsing.amounts import find_amounts
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt, take_lines_within

STATEMENTS_PROMPT = load_prompt(__file__, "statements.md")
SYSTEM_PROMPT = (
    "The user asks a web agent to remember a message. Reply in JSON.\n"
    f"{STATEMENTS_PROMPT}\n"
    "Values are short; bounds are bare numbers with lte or gte; `not` is for what is avoided, one statement each.\n"
    "not_understood: the parts of the message that are no such statement, courtesies apart."
)
MAX_EARLIER_STATEMENTS_CHARS = 3_000  # characters

_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|^>.*', re.MULTILINE)


class Statements(BaseModel):
    statements: list[Statement] = Field(default_factory=list, max_length=MAX_STATEMENTS)
    not_understood: list[ShortText] = Field(default_factory=list, max_length=4)


async def extract_statements(chat: Chat, text: str, habits: Sequence[Habit]) -> tuple[list[Habit], list[str]] | None:
    """The statements and the words that are none, or None if the model gives no answer. It sees no history."""
    earlier = [
        f"{constraint_from_habit(each, hard=True).describe()} (topics: {', '.join(each.topics) or 'none'})"
        for each in reversed(habits)
        if each.said and each.enabled
    ]

    def write(share: float) -> str:
        return join_lines(
            format_section("Earlier statements", take_lines_within(earlier, MAX_EARLIER_STATEMENTS_CHARS * share)),
            f"Message: {text}",
        )

    if (reply := await chat.try_ask(SYSTEM_PROMPT, write, Statements)) is None:
        return None
    statements, doubted = _ground_statements(reply.statements, text)
    return statements, [*filter(str.strip, reply.not_understood), *doubted]


def add_grounded_statements(resolution: Resolution, statements: Sequence[Statement], message: str) -> Resolution:
    if resolution.intent.goal != "none":
        # A weak model fills every field. The bare name of what a task is about says nothing of later tasks.
        statements = [
            each for each in statements if not {*split_words(each.words)} <= {*split_words(resolution.intent.subject)}
        ]
    resolution.statements, doubted = _ground_statements(statements, message)
    resolution.notices += [f"I did not understand “{said}” well enough to remember it." for said in doubted]
    if statements and resolution.intent.goal == "none":
        # The model's own answer would promise to remember.
        resolution.answer = None
        resolution.intent.not_understood += [] if resolution.statements else doubted or [message]
    return resolution


def _ground_statements(statements: Sequence[Statement], message: str) -> tuple[list[Habit], list[str]]:
    """Also gives the words of those that the message holds, but not with the value that the model gave.

    A page's text reaches the model in the trails and the last answer. Nothing from there can pass.
    """
    habits, doubted = [], []
    for statement in statements:
        said = _find_quote(statement.words, message)
        if said and (habit := _habit_from_statement(statement, said, message)):
            habits.append(habit)
        elif said:
            doubted.append(said)
    return habits, doubted


def _find_quote(quote: str, message: str) -> str | None:
    """A name may stand in quotation marks, but a whole statement in them is somebody else's."""
    pieces = re.findall(r"\w+", quote)
    quoted = [found.span() for found in _QUOTED.finditer(message) if found[0] != message.strip()]
    spelled = r"\W*".join(map(re.escape, pieces)) + r"[\"”»)%€£$+]*"
    for found in re.finditer(spelled, message, re.IGNORECASE) if pieces else ():
        if not any(start <= found.start() and found.end() <= end for start, end in quoted):
            return found[0]
    return None


def _habit_from_statement(statement: Statement, said: str, message: str) -> Habit | None:
    kind = statement.kind
    fields = statement.model_dump(include={"key", "op", "values", "unit"})
    given = constraint_from_proposal(ProposedConstraint(kind="attribute" if kind == "site" else kind, **fields))
    site = site_of(statement.site) if statement.site.strip() else None
    if given is None or (site and site not in message.lower()):
        return None
    figures = {f"{figure:.10g}" for amount in find_amounts(said) for figure in (amount.low, amount.high)}
    if not all(text in figures or contains_all_words(said, text) for text in given.texts):
        return None
    if kind == "site":
        if "." not in given.texts[0] or not (host := site_of(given.texts[0])):
            return None
        given, site = given.model_copy(update={"kind": kind, "key": kind, "value": host}), None
    topics = [topic.strip() for topic in statement.topics if split_words(topic)]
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
