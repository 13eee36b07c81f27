"""Recognises secrets by their form: API keys, card numbers, passwords and random tokens.

Each `_HINT` pattern is a cheap test that lets most text skip the slower pattern after it.
"""

import re

# A shorter value is no token, and searching a title for it would match ordinary words.
MIN_SECRET_CHARS = 6
_MIN_PASSWORD_CHARS = 8
_MIN_RANDOM_CHARS = 8
# Few real words are this long.
_MIN_UNBROKEN_TOKEN_CHARS = 20

API_KEY_HINT = re.compile(r"eyJ|gh[pousr]_|_pat_|glpat-|xox|A[KS]IA|AIza|ya29|k_live|k_test|sk-")
# JSON web tokens, and the keys of GitHub, GitLab, Slack, AWS, Google, Stripe and model providers.
API_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:eyJ[\w-]{8,500}+\.[\w-]{8,}\.[\w-]*|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|xox[abprs]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|ya29\.[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}"
    r"|sk-(?:[a-z0-9]+-){0,2}[A-Za-z0-9_]{20}[\w-]*)"
)

CARD_HINT = re.compile(r"\d{4}[ .-]?\d{4}")
# Digits grouped as on a card, or an unbroken run with a card network's prefix. Confirm a match with `passes_luhn`.
CARD_NUMBER = re.compile(
    r"(?<![\w.-])(?:\d{4}([ .-])\d{4}\1\d{4}\1\d{4}|3\d{3}([ .-])\d{6}\2\d{4,5}"
    r"|(?:4\d|5[0-8]|2[2-7]|35|6\d)\d{14}|3[04678]\d{12,13})(?!\w)"
)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def looks_like_password(text: str) -> bool:
    """Returns whether the text is one word with lower-case letters, digits, and capitals or symbols.

    URLs and e-mail addresses do not count.
    """
    if len(text) < _MIN_PASSWORD_CHARS or re.search(r"\s|://|@[\w-]+\.\w", text):
        return False
    return all(re.search(kind, text) for kind in (r"[a-z]", r"\d", r"[A-Z!#$%&*?@^+=~]"))


def passes_luhn(number: str) -> bool:
    """Returns whether the digits have a valid Luhn checksum, as every card number does."""
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def looks_random(value: str) -> bool:
    """Returns whether the value looks generated, like "a8F3kQ9z", rather than written, like "red-wool-socks".

    Generated text keeps switching between lower case, capitals and digits, whereas words stay in one class.
    """
    if len(value) < _MIN_RANDOM_CHARS or " " in value:
        return False
    if _UUID.fullmatch(value):
        return True
    class_changes = len(re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", value))
    if class_changes >= max(2, len(value) / 10):
        return True
    longest_word = max(map(len, re.split(r"[\W_]", value)))
    return longest_word >= _MIN_UNBROKEN_TOKEN_CHARS and (class_changes > 0 or not value.islower())
