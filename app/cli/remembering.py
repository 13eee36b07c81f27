"""`remember`: tell the memory a preference."""

from typing import Annotated

import typer

from asusual.cli.common import DEFAULT_USER, ID_SHOWN, AsJson, User, open_agent, out, plain, print_json
from asusual.cli.editing import suggest


def remember(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help='Such as "my shoe size is 43".')],
    user: User = DEFAULT_USER,
    as_json: AsJson = False,
) -> None:
    """Keep a preference in your own words. It beats your history, until you say otherwise."""
    from asusual.graphs.remembering import in_words
    from asusual.memory_wording import change_made

    with open_agent() as agent:
        memory = agent.memory(user)
        statements, change = change_made(memory, lambda: memory.remember(" ".join(words)))
    if as_json:
        print_json(statements)
        return
    for statement in statements:
        out.print(plain(f"Remembered {statement.id[:ID_SHOWN]}: {in_words([statement])}"))
        for earlier in statement.said_before[:1]:
            out.print(plain(f"    in place of “{earlier}”"), style="dim")
    if change:
        suggest(memory.user, "To take it back", f"profile undo {change.id}")
