"""A screenshot that points out one control."""

from pydantic import BaseModel


class Screenshot(BaseModel):
    jpeg: str
    """In base64."""
    width: float
    height: float
    """Of the viewport, in CSS pixels."""
    control: tuple[float, float, float, float] | None = None
    """The control's left, top, width and height in the same pixels, if it is on show."""
