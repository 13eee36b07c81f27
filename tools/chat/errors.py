"""The failures that a role can work around. Those it cannot are `ModelError`."""

from asusual.core.errors import AsusualError


class NoModelAnswer(AsusualError):
    """The model gave nothing usable this time. The message is the cause, as a clause."""


class PromptTooLong(NoModelAnswer):
    """The prompt does not fit the model's context."""


class PromptModerated(NoModelAnswer):
    """The provider's content filter refused the prompt."""


class ModelTimedOut(NoModelAnswer):
    """The call took longer than `model_timeout`."""


class SkippedInDryRun(NoModelAnswer):
    """The prompt was collected for display and not sent."""
