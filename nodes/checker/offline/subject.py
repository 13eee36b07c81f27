"""Checks that a list or an item is the request's subject, and not an accessory or the search query repeated."""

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
"""The share of a list's items that must be the subject. A site's search always returns some near misses."""


def check_list_subject(intent: Intent, page: Page) -> CheckSignal:
    items = listed_items(page)
    labels, remaining = _split_subject_by_facets(intent.subject, page)
    if labels and not remaining:
        return proved(f'the list is that of "{" ".join(labels)}"')
    matching = sum(_item_matches_subject(item, intent, remaining) for item in items)
    if items and matching >= (1 if intent.named else MIN_MATCHING_SHARE * len(items)):
        return proved(f'{matching} of {len(items)} results are "{intent.subject}"')
    if not items:
        return doubted("no results are listed")
    return doubted(f'{matching} of {len(items)} results clearly are "{intent.subject}"')


def check_item_subject(intent: Intent, item: Item, found_on: Page | None) -> CheckSignal:
    """Checks that the item is the subject. `found_on` is its list, whose filters may account for some words."""
    remaining = keyword_stems(intent.subject)
    if found_on and not intent.named:
        _, remaining = _split_subject_by_facets(intent.subject, found_on)
    if _item_matches_subject(item, intent, remaining):
        return proved(f'the item is "{item.title}"')
    return doubted(f'"{item.title}" is not clearly "{intent.subject}"')


def echoes_search_query(text: str, page: Page) -> bool:
    """Returns whether the text may be on the page only because it was searched for, as in "Results for kettle"."""
    typed = [e.value for e in page.elements if e.role == "searchbox" or e.region == "search"]
    searched = content_stems(" ".join(filter(None, [search_text_in_url(page.url, page.title), *typed])))
    return bool(searched & content_stems(text))


def keyword_stems(text: str) -> list[str]:
    """Returns the text's words without inflection, except for stop words and generic nouns such as "item"."""
    generic = (*word_list("labels.stop_words"), *word_list("labels.item_nouns"))
    return [
        strip_inflection(word) for word in split_words(text) if word not in generic and singularise(word) not in generic
    ]


def _split_subject_by_facets(subject: str, page: Page) -> tuple[list[str], list[str]]:
    """Returns the applied categories and filters that consist of the subject's words, and the remaining keywords.

    For "red kettle" in the category "Kettles", that is (["Kettles"], ["red"]).
    """
    keywords = keyword_stems(subject)
    applied = [strip_result_count(choice.label) for choice in choice_states_on(page) if choice.on]
    # Every page has a heading. It names a category only if there is a list under it.
    if len(listed_items(page)) > 1 and not echoes_search_query(page.heading, page):
        applied.append(page.heading)
    labels = [
        label for label in dict.fromkeys(applied) if keyword_stems(label) and set(keyword_stems(label)) <= set(keywords)
    ]
    covered = keyword_stems(" ".join(labels))
    return labels, [word for word in keywords if word not in covered]


def _item_matches_subject(item: Item, intent: Intent, remaining: list[str]) -> bool:
    """Returns whether the item is the subject. `remaining` holds the keywords that no applied facet covers."""
    if not remaining or label_equals_value(item.title, intent.subject):
        return True
    if item.price is None:
        # An item with no price is a thread or a record, whose subject may be in a tag or a column.
        return set(remaining) <= content_stems(item.title if intent.named else f"{item.title} {item.text}")
    # The last word of a product's name says what it is: a kettle descaler is no kettle.
    head_noun, name_words = keyword_stems(intent.subject)[-1], keyword_stems(title_noun_phrase(item.title))
    is_same_kind = (
        head_noun not in remaining
        or name_words[-1:] == [head_noun]
        or (bool(name_words) and set(name_words) <= set(remaining) and intent.named)
    )
    return (
        is_same_kind and set(remaining) <= content_stems(item.title) and not is_negated(title_noun_phrase(item.title))
    )
