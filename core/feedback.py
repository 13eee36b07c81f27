"""A user's feedback on a run or on one of its constraints. The kinds of fault are taken from MyScholarQA."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

FeedbackVerdict = Literal["right", "DOMAIN", "OVERCLAIM", "NARROW", "UNINFORM", "IGNORE"]

FEEDBACK_LABELS: dict[FeedbackVerdict, str] = {
    "right": "This was right",
    "DOMAIN": "The wrong term or value",
    "OVERCLAIM": "I don’t want this",
    "NARROW": "Too narrow",
    "UNINFORM": "Too vague to be of use",
    "IGNORE": "Left out, though it matters",
}


class Feedback(BaseModel):
    """One rating of a run or a constraint. It replaces any earlier rating of the same thing."""

    run_id: str
    constraint_id: str | None = None
    verdict: FeedbackVerdict
    value: str | None = None
    """The value that the constraint should have had."""
    note: str = ""
    time: datetime
    effect: str = ""
    """What it changed in the profile, in words."""
    habit_ids: list[str] = []
    change_id: str | None = None
    """Set if it changed a habit or a skill. Pass it to `Memory.undo` to reverse that."""
