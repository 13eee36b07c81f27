"""Model failures that a role can recover from. Unrecoverable ones are raised as `ModelError`."""

from asusual.core.errors import AsusualError


class NoModelAnswer(AsusualError):
    """This call gave no usable answer. The message is a clause that can follow "because"."""


class PromptTooLong(NoModelAnswer):
    """The prompt does not fit the model's context."""


class PromptModerated(NoModelAnswer):
    """The provider's content filter refused the prompt."""


class ModelTimedOut(NoModelAnswer):
    """The call took longer than `model_timeout`."""


class SkippedInDryRun(NoModelAnswer):
    """The prompt was collected for display and not sent."""
