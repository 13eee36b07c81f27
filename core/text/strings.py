"""Small string helpers. This module imports nothing from the package, so any other can use it."""


def collapse_whitespace(text: str) -> str:
    """Returns the text on one line, with single spaces and none at either end."""
    return " ".join(text.split())


def truncate_line(text: str, length: int) -> str:
    """Returns the text on one line of at most `length` characters, ending in "…" if it was cut.

    Removing line breaks also stops text from a page or a history from posing as a line of a prompt.
    """
    line = collapse_whitespace(text)
    return line if len(line) <= length else f"{line[: length - 1]}…"


def replace_surrogates(text: str) -> str:
    """Replaces each lone surrogate with "?".

    Pages and JSON files can contain half of a surrogate pair, such as an emoji cut in two. UTF-8 cannot encode one,
    so databases, tokenisers and HTTP clients raise on it.
    """
    return text.encode(errors="replace").decode()


def drop_surrogates(text: str) -> str:
    """Like `replace_surrogates`, but leaves no mark. For history events, where a "?" would change a URL or a search."""
    return text.encode(errors="ignore").decode()


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Returns "1 run" or "1,200 runs". Pass `plural` for a noun that does not simply add an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def capitalise_first(text: str) -> str:
    """Capitalises the first letter and, unlike `str.capitalize`, leaves the others as they are."""
    return text[:1].upper() + text[1:]


def as_sentence(text: str) -> str:
    """Adds a capital letter and a full stop where they are missing. A host name at the start keeps its case."""
    text = text.strip()
    starts_with_host = "." in text.partition(" ")[0].rstrip(".")
    if not starts_with_host:
        text = capitalise_first(text)
    if not text or text.rstrip("\"”')").endswith((".", "!", "?", "。")):
        return text
    return f"{text}."


def join_with_and(phrases: list[str]) -> str:
    """Returns "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
