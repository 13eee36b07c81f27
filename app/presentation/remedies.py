"""Chooses the next steps (remedies) to offer after an unsuccessful run.

The web UI shows each remedy as a button, and the command line as a command.
"""

from typing import Literal, NamedTuple
from urllib.parse import urljoin

from asusual.core.failures import CAUSES_A_MODEL_MAY_FIX, FailureCause
from asusual.core.results import RunResult
from asusual.core.settings import Settings, env_var_name
from asusual.core.web.sites import site_of
from asusual.tools.chat.role_models import RoleModels

Remedy = Literal[
    "look",
    "resume",
    "retry",
    "reword",
    "name_site",
    "log_in",
    "retry_logged_in",
    "import_history",
    "connect_model",
    "check_model",
    "check_browser",
    "change_setting",
    "enable_skill",
    "show_skill",
    "edit_profile",
]

_REMEDIES_BY_CAUSE: dict[FailureCause, tuple[Remedy, ...]] = {
    "not_understood": ("reword",),
    "no_site": ("name_site", "import_history"),
    "not_in_history": ("reword", "import_history"),
    "skill_off": ("enable_skill", "retry"),
    "skill_needs_value": ("reword", "show_skill"),
    "skill_outdated": ("show_skill", "retry"),
    "needs_model": ("connect_model", "retry"),
    "model_failed": ("retry", "check_model"),
    "model_unusable": ("check_model",),
    "site_down": ("retry", "name_site"),
    "site_not_allowed": ("change_setting", "retry", "name_site"),
    "sign_in": ("log_in", "retry_logged_in"),
    "bot_wall": ("log_in", "retry_logged_in"),
    "not_found": ("reword", "name_site"),
    "no_sources": ("reword",),
    "report_incomplete": (),
    "ruled_out": ("reword", "edit_profile"),
    "unconfirmed": ("look", "reword"),
    "stuck": ("retry", "reword"),
    "step_limit": ("change_setting", "retry"),
    "time_limit": ("change_setting", "retry"),
    "token_limit": ("change_setting", "retry"),
    "declined": ("reword",),
    "cancelled": ("retry",),
    "interrupted": ("retry",),
    "browser_failed": ("retry", "check_browser"),
    "other": ("retry", "reword"),
}
_NEW_RUN_REMEDIES: tuple[Remedy, ...] = ("retry", "reword", "name_site", "retry_logged_in")
_LIMIT_SETTING_BY_CAUSE = {"step_limit": "max_steps", "time_limit": "max_seconds", "token_limit": "max_tokens"}


class SettingChange(NamedTuple):
    label: str
    variable: str
    value: str


def remedies_for(result: RunResult, settings: Settings) -> list[Remedy]:
    """Returns the remedies for a run, most likely first.

    If the run changed a site, no new run is offered, because it could make the same change again.
    """
    if result.status == "done" or (result.status == "needs_input" and not result.failure):
        return []
    # Runs saved by earlier releases have no `failure`.
    default_cause: FailureCause = "interrupted" if result.resumable else "other"
    cause = result.failure.cause if result.failure else default_cause
    remedies = list(_REMEDIES_BY_CAUSE[cause])
    if cause in CAUSES_A_MODEL_MAY_FIX and not RoleModels(settings).has_model_for_runs():
        remedies.append("connect_model")
    if result.resumable:
        remedies = [*(remedy for remedy in remedies if remedy not in _NEW_RUN_REMEDIES), "resume"]
    if result.changes:
        remedies = ["look", *(remedy for remedy in remedies if remedy not in (*_NEW_RUN_REMEDIES, "look"))]
    has_page = url_to_inspect(result) is not None
    return [remedy for remedy in remedies if has_page or remedy not in ("look", "log_in")]


def url_to_inspect(result: RunResult) -> str | None:
    """Returns the URL at which the user can see what the run did.

    After a change this is the site's front page, because opening the last page could repeat the change.
    """
    urls = [urljoin(change.url, "/") for change in reversed(result.changes)] or [result.final_url or ""]
    return next((url for url in urls if url.startswith(("http://", "https://"))), None)


def suggest_setting_change(result: RunResult, settings: Settings) -> SettingChange:
    """Returns the change for the `change_setting` remedy: double the limit that was hit, or allow the refused site."""
    if name := _LIMIT_SETTING_BY_CAUSE.get(result.failure.cause if result.failure else ""):
        return SettingChange("Raise the limit", env_var_name(name), f"{2 * getattr(settings, name):.10g}")
    refused = (step.action.value or "" for step in reversed(result.steps) if step.verdict.cause == "site_not_allowed")
    sites = [*(settings.allowed_sites or ()), site_of(next(refused, "")) or "SITE"]
    return SettingChange("Allow the site", env_var_name("allowed_sites"), ",".join(sites))
