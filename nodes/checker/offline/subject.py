"""Whether a list is of the subject, or an item is it, and not a neighbouring thing or the echo of a search."""

from asusual.core.constraints import Intent
from asusual.core.page import Item, Page
from asusual.core.text.matching import singularise, split_words, strip_inflection
from asusual.core.vocabulary import word_list
from asusual.memory.urls.parsing import search_text_in_url
from asusual.nodes.checker.offline.controls import choice_states_on
from asusual.nodes.checker.offline.item_fields import listed_items, title_noun_phrase
from asusual.nodes.checker.offline.labels import content_stems, is_negated, label_equals_value, strip_result_count
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved

MIN_MATCHING_SHARE = 0.6
"""Of a list's results that must be the subject. A site's search always brings some that are only near it."""


def check_list_subject(intent: Intent, page: Page) -> CheckSignal:
    items, (labels, left) = listed_items(page), _split_subject_by_facets(intent.subject, page)
    if labels and not left:
        return proved(f'the list is that of "{" ".join(labels)}"')
    fitting = sum(_item_matches_subject(item, intent, left) for item in items)
    if items and fitting >= (1 if intent.named else MIN_MATCHING_SHARE * len(items)):
        return proved(f'{fitting} of {len(items)} results are "{intent.subject}"')
    return doubted(
        f'{fitting} of {len(items)} results clearly are "{intent.subject}"' if items else "no results are listed"
    )


def check_item_subject(intent: Intent, item: Item, found_on: Page | None) -> CheckSignal:
    """`found_on` is the list that showed it."""
    left = keyword_stems(intent.subject)
    if found_on and not intent.named:
        left = _split_subject_by_facets(intent.subject, found_on)[1]
    if _item_matches_subject(item, intent, left):
        return proved(f'the item is "{item.title}"')
    return doubted(f'"{item.title}" is not clearly "{intent.subject}"')


def echoes_search_query(text: str, page: Page) -> bool:
    """Whether the words may stand on the page only because they were searched for."""
    typed = [e.value for e in page.elements if e.role == "searchbox" or e.region == "search"]
    searched = content_stems(" ".join(filter(None, [search_text_in_url(page.url, page.title), *typed])))
    return bool(searched & content_stems(text))


def keyword_stems(text: str) -> list[str]:
    """Its words, less those that would fit any entry of a site."""
    plain = (*word_list("labels.stop_words"), *word_list("labels.item_nouns"))
    return [
        strip_inflection(word) for word in split_words(text) if word not in plain and singularise(word) not in plain
    ]


def _split_subject_by_facets(subject: str, page: Page) -> tuple[list[str], list[str]]:
    """The categories and filters in force that are made of the subject's words, and the words that are left."""
    wanted = keyword_stems(subject)
    in_force = [strip_result_count(choice.label) for choice in choice_states_on(page) if choice.on]
    # Any page has a heading, and it names a list only if there is one under it.
    in_force += [page.heading] if len(listed_items(page)) > 1 and not echoes_search_query(page.heading, page) else []
    labels = [
        label for label in dict.fromkeys(in_force) if keyword_stems(label) and set(keyword_stems(label)) <= set(wanted)
    ]
    return labels, [word for word in wanted if word not in keyword_stems(" ".join(labels))]


def _item_matches_subject(item: Item, intent: Intent, left: list[str]) -> bool:
    if not left or label_equals_value(item.title, intent.subject):
        return True
    if item.price is None:
        # A thread or a record is about its subject, which may stand in a tag or a column.
        return set(left) <= content_stems(item.title if intent.named else f"{item.title} {item.text}")
    # The last word of a product's name says what it is: a kettle descaler is no kettle.
    noun, name = keyword_stems(intent.subject)[-1], keyword_stems(title_noun_phrase(item.title))
    is_kind = noun not in left or name[-1:] == [noun] or (bool(name) and set(name) <= set(left) and intent.named)
    return is_kind and set(left) <= content_stems(item.title) and not is_negated(title_noun_phrase(item.title))
