"""Puts a paused run's questions to the person at the terminal."""

from rich.prompt import Confirm, Prompt
from rich.text import Text

from asusual.cli.common import err, plain
from asusual.cli.display import line
from asusual.cli.reviewing import review
from asusual.core.constraints import Question
from asusual.core.results import Reply, RunResult


def ask(result: RunResult) -> Reply:
    first = result.questions[0]
    if first.kind == "clarify":
        return Reply(answers={question.id: _answer(question) for question in result.questions})
    if first.kind == "review":
        return review(result)
    return Reply(approve=Confirm.ask(Text(plain(first.text)), console=err))


def _answer(question: Question) -> str:
    line(err, (question.text, "bold"))
    # Letters, since the candidates themselves are often numbers.
    lettered = dict(zip("abcdefghij", question.options, strict=False))
    for letter, option in lettered.items():
        line(err, f"  {letter}) {option}")
    hint = "A letter, your own words" if lettered else "Your answer"
    typed = Prompt.ask(f"{hint}, or Enter for no preference", console=err).strip()
    return lettered.get(typed, typed)
