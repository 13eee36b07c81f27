"""The causes for which a run can fail, and the advice that the user is given for each."""

from typing import Literal

from pydantic import BaseModel

FailureCause = Literal[
    "not_understood",
    "no_site",
    "not_in_history",
    "skill_off",
    "skill_needs_value",
    "skill_outdated",
    "needs_model",
    "model_failed",
    "model_unusable",
    "site_down",
    "site_not_allowed",
    "sign_in",
    "bot_wall",
    "not_found",
    "no_sources",
    "report_incomplete",
    "ruled_out",
    "unconfirmed",
    "stuck",
    "step_limit",
    "time_limit",
    "token_limit",
    "declined",
    "cancelled",
    "interrupted",
    "browser_failed",
    "other",
]

CANCELLED_REASON = "The run was cancelled."

_ADVICE: dict[FailureCause, str] = {
    "not_understood": "Try saying it in other words.",
    "no_site": "Name the site, or import your browsing history so that I know where you usually go.",
    "not_in_history": "Try other words, or import more of your browsing history.",
    "skill_off": "Switch the skill on, then ask again.",
    "skill_needs_value": "Ask again with what is missing.",
    "skill_outdated": "The site may have changed since I learned this.",
    "needs_model": "Connect a model, then ask again.",
    "model_failed": "Try again, or check the model's settings.",
    "model_unusable": "Correct the model's settings, then resume the run.",
    "site_down": "Check the address and your connection, then try again.",
    "site_not_allowed": "Add it to the allowed sites, or name another site.",
    "sign_in": "Log in to the site yourself, then run this again with that login.",
    "bot_wall": "Pass the site's check yourself in the login window, then run this again with that login.",
    "not_found": "Try other words, fewer conditions or another site.",
    "no_sources": "Try other words, name pages to read, or add documents.",
    "report_incomplete": "Follow up to ask for what is missing, or name pages that cover it.",
    "ruled_out": "Ask for something else, or change that preference in your profile.",
    "unconfirmed": "Look at the page to see for yourself, or ask again without that part.",
    "stuck": "Try again, or say it in other words.",
    "step_limit": "Allow more steps, or ask for less at a time.",
    "time_limit": "Allow more time, or ask for less at a time.",
    "token_limit": "Allow more tokens, or ask for less at a time.",
    "declined": "Ask again if you want it done differently.",
    "cancelled": "Ask again if you still want it done.",
    "interrupted": "Resume the run to go on from where it stopped.",
    "browser_failed": "Try again. If it keeps happening, check the browser's set-up.",
    "other": "Try again, or say it in other words.",
}
# Without a model only standard wordings and controls are handled, so these failures may be due to its absence.
CAUSES_A_MODEL_MAY_FIX: tuple[FailureCause, ...] = ("not_understood", "skill_outdated", "unconfirmed", "stuck", "other")
# Before a new run can get further, the user has to do something other than ask again.
_CAUSES_NEEDING_USER_ACTION = (
    "needs_model",
    "site_not_allowed",
    "sign_in",
    "bot_wall",
    "step_limit",
    "time_limit",
    "token_limit",
)
_CHECK_SITE_FIRST_ADVICE = "Look at the site before you ask again, so that nothing is done twice."


class Failure(BaseModel):
    """Why a run is not done, in a form that a program can act on. `RunResult.reason` says it in words."""

    cause: FailureCause
    advice: str = ""
    """What the user can try next, in a sentence or two."""
    skill_id: str | None = None
    """The skill that the cause is about, if it is about one."""


def build_failure(
    cause: FailureCause, *, has_changes: bool, has_model: bool = True, skill_id: str | None = None
) -> Failure:
    """Returns the failure with its advice.

    If the run changed a site, the advice is to look there first, because a new run could repeat the change. That is not
    needed where the advice is to resume: a resumed run keeps its journal.
    """
    advice = _ADVICE[cause]
    if cause in CAUSES_A_MODEL_MAY_FIX and not has_model:
        advice += " With a model connected, I can handle more."
    if has_changes and cause not in ("interrupted", "model_unusable"):
        needs_user_action = cause in _CAUSES_NEEDING_USER_ACTION
        advice = f"{_CHECK_SITE_FIRST_ADVICE} {advice}" if needs_user_action else _CHECK_SITE_FIRST_ADVICE
    return Failure(cause=cause, advice=advice, skill_id=skill_id)
