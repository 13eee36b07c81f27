"""Turns the remedies for an unsuccessful run into commands that the user can copy."""

import shlex

from asusual.cli.common import SHORT_ID_CHARS
from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.sites import site_of
from asusual.presentation.remedies import Remedy, remedies_for, suggest_setting_change, url_to_inspect
from asusual.presentation.terminal import format_user_flag


def next_step_commands(result: RunResult, user: str, settings: Settings) -> list[tuple[str, str]]:
    """Returns a (label, command) pair for each remedy. A word in capitals is a placeholder for the user to fill in."""
    return [
        _command_for_remedy(remedy, result, format_user_flag(user), settings)
        for remedy in remedies_for(result, settings)
    ]


def _command_for_remedy(remedy: Remedy, result: RunResult, user_flag: str, settings: Settings) -> tuple[str, str]:
    if remedy == "change_setting":
        change = suggest_setting_change(result, settings)
        return change.label, f"set {change.variable}={change.value} in your environment or .env file"
    url = url_to_inspect(result) or ""
    request = shlex.quote(collapse_whitespace(result.request))
    skill = ((result.failure and result.failure.skill_id) or "")[:SHORT_ID_CHARS]
    start = f" --start-url {shlex.quote(result.start_url)}" if result.start_url else ""
    flags = f" --after {shlex.quote(result.thread_id)}" if result.thread_id else ""
    if result.reviewed:
        flags += " --review"
    flags += user_flag
    profile = " --profile" if result.used_profile else ""
    commands: dict[Remedy, tuple[str, str]] = {
        "look": ("Look at the site", url),
        "resume": ("Go on from there", f"asusual resume {result.run_id}{user_flag}"),
        "retry": ("Try again", f"asusual run {request}{start}{profile}{flags}"),
        "reword": ("Ask another way", f'asusual run "REQUEST"{start}{profile}{flags}'),
        "name_site": ("Name a site", f"asusual run {request} --start-url ADDRESS{profile}{flags}"),
        "log_in": (f"Log in to {site_of(url)}", f"asusual login {shlex.quote(url)}{user_flag}"),
        "retry_logged_in": ("Then try again", f"asusual run {request}{start} --profile{flags}"),
        "import_history": ("Import your history", f"asusual import{user_flag}"),
        "connect_model": ("Connect a model", "set ASUSUAL_MODEL and OPENAI_API_KEY, then run: asusual doctor"),
        "check_model": ("Check the model", "asusual doctor"),
        "check_browser": ("Check the browser", "asusual doctor"),
        "enable_skill": ("Switch the skill on", f"asusual skills on {skill}{user_flag}"),
        "show_skill": ("See the skill", f"asusual skills show {skill}{user_flag}"),
        "edit_profile": ("See your profile", f"asusual profile{user_flag}"),
    }
    return commands[remedy]
