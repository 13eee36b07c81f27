"""How a control stands among the others on its page, which is what a skill needs to find it again."""

import re
from difflib import SequenceMatcher

from asusual.core.page import Action, Element, Page
from asusual.core.runs.state import ControlContext
from asusual.core.skills import appearance_of
from asusual.core.text.matching import contains_phrase, singularise
from asusual.core.vocabulary import word_list
from asusual.core.web.step_facts import new_alerts

_WORD = re.compile(r"[^\W_]+")
MAX_COMPARED_REQUEST_CHARS = 1000


def build_control_context(action: Action, before: Page, after: Page, request: str) -> ControlContext:
    message = next(iter(new_alerts(before, after)), None)
    element = before.element(action.element)
    if element is None:
        return ControlContext(message=message)
    is_data = element.container or (element.item is not None and before.items[element.item].element == element.id)
    is_data |= element.name == element.row and element.region != "dialog"  # the row's title
    peers = [each for each in before.elements if each.role == element.role and (is_data or each.name == element.name)]
    twins = [e for e in peers if (e.name, e.row, e.container) == (element.name, element.row, element.container)]
    texts = {each.name if is_data else each.row or "" for each in peers}
    in_list = is_data or (
        element.region != "dialog" and bool(element.row) and (element.item is not None or len(texts) > 1)
    )
    phrases = (
        _shared_phrases(request[:MAX_COMPARED_REQUEST_CHARS], _identifying_text(element, is_data)) if in_list else []
    )
    holding = [text for text in texts if all(contains_phrase(text, phrase) for phrase in phrases)] if phrases else []
    return ControlContext(
        in_list=in_list,
        is_data=is_data,
        words=phrases,
        is_singled_out=len(holding) == 1 and len({each.href or each.id for each in twins}) == 1,
        place=[each for each in twins if each.group == element.group].index(element),
        look=appearance_of(element),
        is_secret=element.input_type == "password",
        is_entry=element.opener is not None,
        message=message,
    )


def _identifying_text(element: Element, is_data: bool) -> str:
    return element.name if is_data else element.row or ""


def _shared_phrases(request: str, text: str) -> list[str]:
    """The runs of words that both hold, as the request spells them, without small words at either end."""
    said, small = list(_WORD.finditer(request)), word_list("labels.stop_words")
    ours, theirs = ([singularise(word.casefold()) for word in _WORD.findall(each)] for each in (request, text))
    phrases, free = [], SequenceMatcher(None, ours, theirs, autojunk=False)
    # The first word says what to do.
    spans = [(1, len(ours))]
    while spans:
        low, high = spans.pop()
        start, _, size = free.find_longest_match(low, high, 0, len(theirs))
        if size:
            spans += [(low, start), (start + size, high)]
            telling = [at for at in range(start, start + size) if ours[at] not in small]
            phrases += [(said[telling[0]].start(), said[telling[-1]].end())] if telling else []
    return [request[start:end] for start, end in sorted(phrases)]
