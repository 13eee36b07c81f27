"""What one page says of one constraint."""

from typing import Literal, NamedTuple


class Sight(NamedTuple):
    status: Literal["shown", "implied", "refuted", "unknown"]
    """The site says that it holds; the results fit it, perhaps by chance; it does not hold; or there is no sign."""
    seen: str = ""

    @property
    def holds(self) -> bool:
        return self.status in ("shown", "implied")


UNKNOWN = Sight("unknown")
