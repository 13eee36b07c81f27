"""What a control does with an item, going by its name."""

from functools import lru_cache

from asusual.core.meanings import keep_meaning
from asusual.core.text import words
from asusual.core.vocabulary import says, terms

# Leaves room for the item's own name: "Add Oak side table to basket".
MAX_WORDS = 12


@lru_cache(maxsize=8192)
def kept_in(name: str, role: str) -> str | None:
    """Such as `cart`, `follow` or `download`; None for a control that only leads somewhere."""
    said = " ".join(words(name)) + " "
    if said.count(" ") > MAX_WORDS or says(name, "habit.undoing_verbs"):
        return None

    def opening(table: str) -> str | None:
        return next((verb for verb in terms(f"habit.{table}_verbs") if said.startswith(f"{verb} ")), None)

    place, verb = keep_meaning(name), opening("keeping") or opening("finishing")
    if place and verb:
        return place
    if place:
        # Alone, `Basket` leads to the basket, whereas a heart labelled `Wish list` adds to it.
        return place if role == "button" and place != "cart" and not opening("looking") else None
    # A link that opens with such a word is more often the title of something.
    return opening("finishing") if role != "link" or said.count(" ") <= 2 else None
