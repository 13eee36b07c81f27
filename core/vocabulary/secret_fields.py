"""Which form fields hold secrets. History, the recorder and the log of requests all use this one definition."""

from functools import lru_cache

from asusual.core.vocabulary import contains_listed_phrase, word_list


@lru_cache(maxsize=4096)
def is_credential_field(label: str) -> bool:
    """Returns whether a field's label, name or selector asks for a password, a code, or a card or ID number."""
    folded = label.casefold()
    return contains_listed_phrase(label, "secrets.credential_fields") or any(
        part in folded for part in word_list("secrets.field_parts")
    )


@lru_cache(maxsize=4096)
def is_secret_field(label: str) -> bool:
    """Returns whether a field's value must stay out of the history: a credential or a postal address."""
    return is_credential_field(label) or contains_listed_phrase(label, "secrets.fields")
