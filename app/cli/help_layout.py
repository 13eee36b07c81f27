"""Corrects how Typer lays out --help."""

from typing import Any

from typer.core import TyperGroup


class RootGroup(TyperGroup):
    """Typer's help table shows the type of every option, as if a flag took a value such as <bool>.

    It shows an option's metavar instead if there is one, so every flag of every command is given an empty one.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _clear_flag_metavars(self, ctx)
        return super().parse_args(ctx, args)


def _clear_flag_metavars(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _clear_flag_metavars(subcommand, context)
