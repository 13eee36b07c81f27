"""The request that a role makes of a chat model, independent of any provider."""

import json
from typing import Any

from pydantic import BaseModel


class ChatPrompt(BaseModel):
    role: str
    model: str
    address: str | None
    """The server's URL, without credentials. None if the model was given as an object."""
    system: str
    user: str
    reply_schema: dict[str, Any]
    images: list[str] = []
    """JPEGs in base64."""

    def __str__(self) -> str:
        parts = [
            f"=== {self.role}: to {self.model}{f' at {self.address}' if self.address else ''}",
            f"--- system\n{self.system}",
            f"--- user\n{self.user}{' [and a screenshot]' * len(self.images)}",
            f"--- reply schema\n{json.dumps(self.reply_schema)}",
        ]
        return "\n".join(parts)
