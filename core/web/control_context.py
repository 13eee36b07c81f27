"""Records what distinguishes a control from similar ones on its page, so that a skill can find it again."""

import re
from difflib import SequenceMatcher

from asusual.core.page import Action, Element, Page
from asusual.core.runs.state import ControlContext
from asusual.core.skills import appearance_of
from asusual.core.text.matching import contains_phrase, singularise
from asusual.core.vocabulary import word_list
from asusual.core.web.locating import is_one_control
from asusual.core.web.step_facts import new_alerts

_WORD = re.compile(r"[^\W_]+")
MAX_COMPARED_REQUEST_CHARS = 1000  # matching takes quadratic time at worst


def build_control_context(action: Action, before: Page, after: Page, request: str) -> ControlContext:
    """Describes the action's control on the page `before`, and which words of the request picked it out."""
    message = next(iter(new_alerts(before, after)), None)
    element = before.element(action.element)
    if element is None:
        return ControlContext(message=message)
    is_data = _is_named_by_data(element, before)
    peers = [peer for peer in before.elements if peer.role == element.role and (is_data or peer.name == element.name)]
    duplicates = [
        peer
        for peer in peers
        if (peer.name, peer.row, peer.container) == (element.name, element.row, element.container)
    ]
    texts = {_identifying_text(peer, is_data) for peer in peers}
    has_row = element.region != "dialog" and bool(element.row)
    in_list = is_data or (has_row and (element.item is not None or len(texts) > 1))
    phrases = []
    if in_list:
        phrases = _shared_phrases(request[:MAX_COMPARED_REQUEST_CHARS], _identifying_text(element, is_data))
    matching = [text for text in texts if phrases and all(contains_phrase(text, phrase) for phrase in phrases)]
    return ControlContext(
        in_list=in_list,
        is_data=is_data,
        words=phrases,
        is_singled_out=len(matching) == 1 and is_one_control(duplicates),
        place=[duplicate for duplicate in duplicates if duplicate.group == element.group].index(element),
        look=appearance_of(element),
        is_secret=element.input_type == "password",
        is_entry=element.opener is not None,
        message=message,
    )


def _is_named_by_data(element: Element, page: Page) -> bool:
    """Returns whether the control's name is content, such as a mail's subject, and not a label such as "Archive"."""
    opens_item = element.item is not None and page.items[element.item].element == element.id
    is_row_title = element.name == element.row and element.region != "dialog"
    return element.container or opens_item or is_row_title


def _identifying_text(element: Element, is_data: bool) -> str:
    return element.name if is_data else element.row or ""


def _shared_phrases(request: str, text: str) -> list[str]:
    """Returns the phrases of the request that the text also contains, without stop words at either end.

    "Archive the audit mail from Maya" and "Maya Patel, Accessibility audit" share "audit" and "Maya".
    """
    tokens, stop_words = list(_WORD.finditer(request)), word_list("labels.stop_words")
    request_words, text_words = _normalised_words(request), _normalised_words(text)
    matcher = SequenceMatcher(None, request_words, text_words, autojunk=False)
    spans = []
    unsearched = [(1, len(request_words))]  # the first word is the verb, which names no row
    while unsearched:
        low, high = unsearched.pop()
        start, _, size = matcher.find_longest_match(low, high, 0, len(text_words))
        if not size:
            continue
        unsearched += [(low, start), (start + size, high)]
        keywords = [tokens[index] for index in range(start, start + size) if request_words[index] not in stop_words]
        if keywords:
            spans.append((keywords[0].start(), keywords[-1].end()))
    return [request[start:end] for start, end in sorted(spans)]


def _normalised_words(text: str) -> list[str]:
    return [singularise(word.casefold()) for word in _WORD.findall(text)]
