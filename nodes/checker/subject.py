"""Whether a list is of the subject, or an item is it, and not a neighbouring thing or the echo of a search."""

from asusual.core.constraints import Intent
from asusual.core.page import Item, Page
from asusual.core.text import root, singular, words
from asusual.core.vocabulary import terms
from asusual.memory.urls.read import search_text
from asusual.nodes.checker.controls import choices_on
from asusual.nodes.checker.fields import name_part, results
from asusual.nodes.checker.finding import Finding, doubted, proved
from asusual.nodes.checker.names import content_words, is_negated, is_value, without_count

LEAST_SHARE = 0.6
"""Of a list's results that must be the subject. A site's search always brings some that are only near it."""


def check_list_subject(intent: Intent, page: Page) -> Finding:
    items, (labels, left) = results(page), _spelled_by_site(intent.subject, page)
    if labels and not left:
        return proved(f'the list is that of "{" ".join(labels)}"')
    fitting = sum(_is_it(item, intent, left) for item in items)
    if items and fitting >= (1 if intent.named else LEAST_SHARE * len(items)):
        return proved(f'{fitting} of {len(items)} results are "{intent.subject}"')
    return doubted(
        f'{fitting} of {len(items)} results clearly are "{intent.subject}"' if items else "no results are listed"
    )


def check_item_subject(intent: Intent, item: Item, found_on: Page | None) -> Finding:
    """`found_on` is the list that showed it."""
    left = telling_words(intent.subject)
    if found_on and not intent.named:
        left = _spelled_by_site(intent.subject, found_on)[1]
    if _is_it(item, intent, left):
        return proved(f'the item is "{item.title}"')
    return doubted(f'"{item.title}" is not clearly "{intent.subject}"')


def is_echo(text: str, page: Page) -> bool:
    """Whether the words may stand on the page only because they were searched for."""
    typed = [e.value for e in page.elements if e.role == "searchbox" or e.region == "search"]
    searched = content_words(" ".join(filter(None, [search_text(page.url, page.title), *typed])))
    return bool(searched & content_words(text))


def telling_words(text: str) -> list[str]:
    """Its words, less those that would fit any entry of a site."""
    plain = (*terms("page.small"), *terms("page.entries"))
    return [root(word) for word in words(text) if word not in plain and singular(word) not in plain]


def _spelled_by_site(subject: str, page: Page) -> tuple[list[str], list[str]]:
    """The categories and filters in force that are made of the subject's words, and the words that are left."""
    wanted = telling_words(subject)
    in_force = [without_count(choice.label) for choice in choices_on(page) if choice.on]
    # Any page has a heading, and it names a list only if there is one under it.
    in_force += [page.heading] if len(results(page)) > 1 and not is_echo(page.heading, page) else []
    labels = [
        label for label in dict.fromkeys(in_force) if telling_words(label) and set(telling_words(label)) <= set(wanted)
    ]
    return labels, [word for word in wanted if word not in telling_words(" ".join(labels))]


def _is_it(item: Item, intent: Intent, left: list[str]) -> bool:
    if not left or is_value(item.title, intent.subject):
        return True
    if item.price is None:
        # A thread or a record is about its subject, which may stand in a tag or a column.
        return set(left) <= content_words(item.title if intent.named else f"{item.title} {item.text}")
    # The last word of a product's name says what it is: a kettle descaler is no kettle.
    noun, name = telling_words(intent.subject)[-1], telling_words(name_part(item.title))
    is_kind = noun not in left or name[-1:] == [noun] or (bool(name) and set(name) <= set(left) and intent.named)
    return is_kind and set(left) <= content_words(item.title) and not is_negated(name_part(item.title))
