"""What a user says of a run, or of one of its constraints. The kinds of fault are MyScholarQA's."""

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
    """The latest on a run or a constraint replaces what was said of it before."""

    run_id: str
    constraint_id: str | None = None
    verdict: FeedbackVerdict
    value: str | None = None
    """What it should have been."""
    note: str = ""
    time: datetime
    effect: str = ""
    """What it changed in the profile, in words."""
    habit_ids: list[str] = []
    change_id: str | None = None
    """If it changed a habit or a skill, `Memory.undo` takes that back by this id."""
