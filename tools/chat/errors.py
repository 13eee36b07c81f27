"""The failures that a role can work around. Those it cannot are `ModelError`."""

from asusual.core.errors import AsusualError


class NoAnswer(AsusualError):
    """The model gave nothing usable this time. The message is the cause, as a clause."""


class TooLong(NoAnswer):
    """The prompt does not fit the model's context."""


class Moderated(NoAnswer):
    """The provider's content filter refused the prompt."""


class TimedOut(NoAnswer):
    """The call took longer than `model_timeout`."""


class Withheld(NoAnswer):
    """The prompt was collected for display and not sent."""
