"""The form models that several routers share, and the response to every form."""

from pydantic import BaseModel


class IdForm(BaseModel):
    id: str


class ToggleForm(IdForm):
    enabled: bool


class FormResponse(BaseModel):
    """Tells static/main.js what to do after a form has been accepted."""

    redirect: str | None = None
    """The view to show next. If None, the current view is refreshed."""
    message: str | None = None
    """Text to show in a toast."""
    undo: tuple[str, dict[str, str]] | None = None
    """The path and the fields that the toast's Undo button posts."""
    token: str | None = None
    """Another user's token. The browser reloads the UI with it."""
