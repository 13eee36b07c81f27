"""Things that a person bought, watched or read, and what it costs to have a model read their titles."""

from pydantic import BaseModel, Field


class ModelCost(BaseModel):
    """An estimate of what a model would be asked at an import. A token is taken to be four characters."""

    calls: int = 0
    tokens: int = 0
    """Sent and received."""
    items: dict[str, int] = Field(default_factory=dict)
    """How many of each sort of item those calls cover."""
    later_calls: int = 0
    later_tokens: int = 0
    """What the cap leaves for later imports."""

    def describe(self) -> str:
        work = ", ".join(f"{name}: {count:,}" for name, count in self.items.items())
        now = f"About {_spent(self.calls, self.tokens)} ({work})." if self.calls else "No calls now."
        later = f" The cap, ASUSUAL_INGEST_MODEL_CALLS, leaves {_spent(self.later_calls, self.later_tokens)} for later."
        return now + later * bool(self.later_calls)


def _spent(calls: int, tokens: int) -> str:
    return f"{calls:,} call{'s' * (calls != 1)} and {tokens:,} tokens"
