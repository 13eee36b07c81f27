"""Drops passwords, card numbers and URL tokens from an event before it is stored."""

import re
from functools import cache, lru_cache
from urllib.parse import quote, unquote

from asusual.core.events import Event, Target
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.core.vocabulary.secret_fields import is_secret_field

REDACTED = "[removed]"
_REDACTED_IN_URL = "removed"
# A login page names where to return to, which may name another: deeper than this, the parameter goes whole.
_MAX_NESTED_URLS = 3
# Shorter values are not looked for in the title, where they would match ordinary words.
_MIN_SECRET_CHARS = 6

_API_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:eyJ[\w-]{8,500}+\.[\w-]{8,}\.[\w-]*|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|xox[abprs]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|ya29\.[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}"
    r"|sk-(?:[a-z0-9]+-){0,2}[A-Za-z0-9_]{20}[\w-]*)"
)
_API_KEY_HINT = re.compile(r"eyJ|gh[pousr]_|_pat_|glpat-|xox|A[KS]IA|AIza|ya29|k_live|k_test|sk-")
_CARD_HINT = re.compile(r"\d{4}[ .-]?\d{4}")
_CARD_NUMBER = re.compile(
    r"(?<![\w.-])(?:\d{4}([ .-])\d{4}\1\d{4}\1\d{4}|3\d{3}([ .-])\d{6}\2\d{4,5}"
    r"|(?:4\d|5[0-8]|2[2-7]|35|6\d)\d{14}|3[04678]\d{12,13})(?!\w)"
)
_USER_INFO = re.compile(r"(?<=://)[^/?#\s]*@")
_PARAMETER = re.compile(r"([&;?])([^?&;=]+)=([^&;]*)")
_PATH_PARAMETER = re.compile(r"(;)([^;=/]+)=([^;/]*)")
_URL_IN_TEXT = re.compile(r"https?://\S+|(?<!\S)[\w.:-]+/\S*|(?<!\S)[^\s?]*\?[^\s=]+=\S+")
_LABELLED_SECRET = re.compile(r"(?i)\b(password|passwort|passcode|pwd|cvv|cvc)(\s*[:=]\s*|\s+is\s+)(?=\S{0,64}\d)\S+")
_LONG_PATH_SEGMENT = re.compile(r"(?<=/)[^/]{12,}")
# Not a handle such as @ana@social.example, nor a picture such as logo@2x.png.
_EMAIL = re.compile(r"(?<![\w.+%@'-])[\w.+%'-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w-])")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORDS_AND_NUMBERS = re.compile(r"/(?:[A-Za-z][a-z]{2,}+|\d++|[-_])+")
_WEB_URL = re.compile(r"(?i)https?://|(?![a-z][a-z+.-]*:(?!\d))")


def redact_event(event: Event) -> Event | None:
    """The event without its secrets, or None if it is not on the web: `data:` and `file:` URLs can hold anything."""
    changes: dict[str, object] = {}
    dropped: list[str] = []
    if event.url:
        if not _WEB_URL.match(event.url):
            return None
        if (url := _redact_url(event.url, dropped)) != event.url:
            changes["url"] = url
    if (event.value or event.previous or event.text) and _has_secret_value(event):
        dropped += filter(None, (event.value, event.previous, event.text))
        changes |= {"value": None, "previous": None, "text": None}
    for name in ("title", "text", "value", "previous"):
        text = getattr(event, name)
        if text and name not in changes and (clean := _redact_text(text, dropped)) != text:
            changes[name] = clean
    if (title := str(changes.get("title") or event.title or "")) and "@" in title:
        changes["title"] = _EMAIL.sub(REDACTED, title)
    if event.attributes:
        changes["attributes"] = {
            key: _EMAIL.sub(REDACTED, _redact_text(text, dropped)) for key, text in event.attributes.items()
        }
    if target := event.target:
        name_, group = (text and _redact_text(text, dropped) for text in (target.name, target.group))
        if (name_, group) != (target.name, target.group):
            changes["target"] = Target(role=target.role, name=name_, group=group)
    return event.model_copy(update=changes) if changes else event


def _looks_like_password(text: str) -> bool:
    """One word that mixes letters with digits and with capitals or signs, and is no address."""
    if len(text) < 8 or re.search(r"\s|://|@[\w-]+\.\w", text):
        return False
    return all(re.search(kind, text) for kind in (r"[a-z]", r"\d", r"[A-Z!#$%&*?@^+=~]"))


def _has_secret_value(event: Event) -> bool:
    if event.action not in ("type", "select", "submit"):
        return False
    target = event.target or Target()
    label = f"{target.role or ''} {target.name or ''}"
    if is_secret_field(label):
        return True
    if (
        event.action == "select"
        or target.role in ("searchbox", "combobox")
        or contains_listed_phrase(label, "secrets.search_fields")
    ):
        return False
    if not target.name and _token_page_pattern().search((event.url or "").partition("?")[0]):
        return True
    return is_secret_field(target.group or "") or _looks_like_password(event.value or "")


def _redact_text(text: str, dropped: list[str]) -> str:
    # A page with no title of its own is given its URL as one.
    if "/" in text or "=" in text:
        text = _URL_IN_TEXT.sub(lambda found: _redact_url(found[0], []), text)
    for secret in dropped:
        if len(secret) >= _MIN_SECRET_CHARS:
            text = text.replace(secret, REDACTED)
    if _CARD_HINT.search(text):
        text = _CARD_NUMBER.sub(lambda found: REDACTED if _passes_luhn(found[0]) else found[0], text)
    if _API_KEY_HINT.search(text):
        text = _API_KEY.sub(REDACTED, text)
    if ":" in text or "=" in text or " is " in text:
        text = _LABELLED_SECRET.sub(rf"\1\2{REDACTED}", text)
    return text


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _redact_url(url: str, dropped: list[str], depth: int = 0) -> str:
    """Everything that is kept stays byte for byte, since choices are read from it."""
    if "@" in url:
        url = _USER_INFO.sub("", url)
    address, mark, fragment = url.partition("#")
    address, key_page = _redact_path_and_query(address, False, dropped, depth)
    if fragment:
        # A fragment is either an app's own route or a bare list of parameters.
        bare = "=" in fragment.partition("?")[0].partition("/")[0]
        fragment, _ = _redact_path_and_query(f"?{fragment}" if bare else fragment, key_page, dropped, depth)
        fragment = fragment.removeprefix("?") if bare else fragment
        mark = mark if fragment else ""
    url = address + mark + fragment
    return _API_KEY.sub(_REDACTED_IN_URL, url) if _API_KEY_HINT.search(url) else url


def _redact_path_and_query(address: str, key_page: bool, dropped: list[str], depth: int) -> tuple[str, bool]:
    """The path and query without secrets, and whether the link is itself a key, as a password reset's is."""
    path, mark, query = address.partition("?")
    page = _token_page_pattern().search(path)
    key_page = key_page or bool(page)

    def clean_parameter(found: re.Match[str]) -> str:
        separator, name, raw = found.groups()
        if (value := _redact_parameter_value(name, raw, key_page, dropped, depth)) is not None:
            return f"{separator}{name}={value}"
        dropped.extend((raw, unquote(raw)))
        return ""

    def clean_segment(found: re.Match[str]) -> str:
        if not _looks_random(found[0]):
            return found[0]
        dropped.append(found[0])
        return _REDACTED_IN_URL

    def clean_key(found: re.Match[str]) -> str:
        is_name = _WORDS_AND_NUMBERS.fullmatch(found["segment"])
        return found[0] if is_name else found["before"] + re.sub(r"[^/]+", clean_segment, found["segment"])

    if ";" in path:
        path = _PATH_PARAMETER.sub(clean_parameter, path)
        page = _token_page_pattern().search(path)
    if page:
        path = path[: page.end()] + _LONG_PATH_SEGMENT.sub(clean_segment, path[page.end() :])
    path = _token_segment_pattern().sub(clean_key, path)
    if "=" in query:
        query = _PARAMETER.sub(clean_parameter, f"&{query}")[1:]
        mark = mark if query else ""
    return path + mark + query, key_page


def _redact_parameter_value(name: str, raw: str, key_page: bool, dropped: list[str], depth: int) -> str | None:
    """A parameter's value as it may be kept, or None."""
    always, if_random = _classify_parameter(name)
    if always or (if_random and key_page and raw.isdecimal()):
        return None
    if len(raw) < _MIN_SECRET_CHARS:
        return raw
    value = unquote(raw) if "%" in raw else raw
    if "/" in value or "=" in value[:-2] or "%3D" in value:
        if depth >= _MAX_NESTED_URLS:
            return None
        inner = value if "/" in value[:8] or "?" in value else f"?{value}"
        if (clean := _redact_url(inner, dropped, depth + 1)) != inner:
            clean = clean if inner is value else clean.removeprefix("?")
            return clean if value is raw else quote(clean, safe="")
        if "/" in value[:8] and value.startswith(("/", "http")):
            return raw
    if (if_random or key_page) and _looks_random(value):
        return None
    if _CARD_HINT.search(spaced := value.replace("+", " ")) and not name.lower().endswith("id"):
        # Digits after a comma or a colon are part of a list of ids or of coordinates.
        card = _CARD_NUMBER.search(spaced)
        if card and spaced[: card.start()][-1:] in ("", " ") and _passes_luhn(card[0]):
            return None
    return None if _API_KEY_HINT.search(value) and _API_KEY.search(value) else raw


@lru_cache(maxsize=8192)
def _classify_parameter(name: str) -> tuple[bool, bool]:
    """Whether a parameter is always secret, and whether it is when its value looks random."""
    parts = split_words(unquote(name))
    plain = "".join(parts)
    always = plain in _terms_without_separators("secrets.parameters") or plain.endswith(
        _terms_without_separators("secrets.parameter_endings")
    )
    return always, plain in _terms_without_separators("secrets.random_parameters") or bool(
        _secret_name_pattern().search(" ".join(parts))
    )


@cache
def _secret_name_pattern() -> re.Pattern[str]:
    """A secret's name with a site's own prefix or a word such as "key" after it: `ksession`, `sesskey`, `x_sid`."""
    stems, keys = (
        _terms_without_separators("secrets.parameters"),
        "|".join(_terms_without_separators("secrets.random_parameters")),
    )
    # Short stems also end ordinary words, as "sid" does in `newsid`.
    short, long = ("|".join(stem for stem in stems if (len(stem) <= 3) == is_short) for is_short in (True, False))
    return re.compile(rf"(?:\b\w?(?:{short})|{long}) ?(?:id|{keys})?$")


@cache
def _terms_without_separators(name: str) -> tuple[str, ...]:
    return tuple("".join(split_words(term)) for term in word_list(name))


@cache
def _token_page_pattern() -> re.Pattern[str]:
    """A whole segment of such words, so that neither `/authors` nor `/how-to-reset-a-router` is one."""
    page, beside = ("|".join(word_list(name)) for name in ("secrets.pages", "secrets.page_qualifiers"))
    return re.compile(
        rf"(?i)/(?<!//)(?:(?:{beside})[-_]?)?(?:{page})(?:[-_]?(?:{page}|{beside})){{0,3}}s?(?:\.\w+)?(?=[/;]|$)"
    )


@cache
def _token_segment_pattern() -> re.Pattern[str]:
    """The segment after a short one, or after a host, that has such a word: `/shared_invite/…`, `join.example/…`."""
    word = rf"(?:{'|'.join(word_list('secrets.pages'))})"
    segment = rf"(?:[a-z]{{1,12}}[-_])?{word}(?:s|[-_]?[a-z]{{4,12}})?"
    return re.compile(rf"(?i)(?P<before>//{word}\.[^/]*|(?<!/)/{segment})(?P<segment>/[^/]{{8,}})")


def _looks_random(value: str) -> bool:
    """Words joined by signs stay in one class of character for long; generated text keeps changing class."""
    if len(value) < 8 or " " in value:
        return False
    changes = len(re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", value))
    if _UUID.fullmatch(value):
        return True
    longest = max(map(len, re.split(r"[\W_]", value)))
    return changes >= max(2, len(value) / 10) or (longest >= 20 and (changes > 0 or not value.islower()))
