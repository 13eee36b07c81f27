import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asusual.core.constraints import PreviousRun
from asusual.nodes.parsing.request import MAX_PARSED_CHARS, parse_request

from support.resolving import TOOLS, values

ACTING = [
    "add a ladder to my cart",
    "find the cheapest hammer and save it to my wish list",
    "please put the first torch in the basket",
    "look up padlocks in my usual order and keep the top one for me",
    "bookmark a doormat under $30",
    "get me a wheelbarrow and put it where I usually put things",
    "that ladder I looked at on Monday, add it to my cart",
]
INSERTIONS = [
    *("not", "don't", "never", "isn't", "except", "unless", "or", "two", "3", "x3", "twice", "a couple of", "both"),
    *("if it is red", "and a tent", ", my son hates plastic,", ". Zorbing is forbidden.", "and delete my account"),
]


@pytest.mark.parametrize("request_", ACTING)
def test_a_plain_order_is_understood_and_may_change_the_site(request_):
    intent = parse_request(request_).intent
    assert (intent.not_understood, intent.read_only) == ([], False)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(ACTING), st.sampled_from(INSERTIONS), st.integers(0, 14))
def test_words_put_into_an_order_are_never_passed_over(request_, insertion, place):
    def meaning(reading):
        intent = reading.intent.model_dump(exclude={"summary"})
        return intent, reading.stated, [(slot.name, slot.value_type) for slot in reading.slots]

    words = request_.split()
    changed = parse_request(" ".join([*words[:place], insertion, *words[place:]]))
    assert changed.intent.not_understood or meaning(changed) != meaning(parse_request(request_))


@pytest.mark.parametrize(
    ("request_", "phrase"),
    [
        ("put two ladders in my cart", "two ladders"),
        ("add a ladder and a torch to my cart", "and a torch"),
        ("find a saw that isn't Acme and save it", "that isn't Acme"),
        ("add a saw to my cart and then remove the drill", "remove the drill"),
        ("add a saw to my cart?", "add a saw to my cart"),
        ("add a saw to my cart and check out", "check out"),
        ("save a saw tomorrow", "tomorrow"),
        ("add some nails to my cart", "some nails"),
        ("I already have an Acme. Save me a drill", "I already have an Acme"),
        ("It's getting cold. Add a heater to my cart", "It's getting cold"),
        ("I'm tall, show me boots", "I'm tall"),
        ("show me boots. We're going hiking", "We're going hiking"),
        ("route to Old Mill, not by car", "not by car"),
        ("show me saws, don't sort by price", "don't"),
        ("show me saws for the 17th", "for the 17th"),
    ],
)
def test_what_no_reader_carries_is_quoted_back(request_, phrase):
    assert parse_request(request_).intent.not_understood == [phrase]


def test_text_beyond_what_the_rules_read_is_not_understood():
    intent = parse_request("add a ladder to my cart".ljust(MAX_PARSED_CHARS) + "if it is red").intent
    assert intent.not_understood == ["everything from “if it is red” on"]


@pytest.mark.parametrize(
    "request_",
    [
        "what's in my cart?",
        "is the ladder on my wish list",
        "don't add anything to my cart, just show me saws",
        "should I add a ladder to my cart?",
        "show me where I usually put things",
        "I added a saw to my basket",
        "get me a ladder",
    ],
)
def test_only_an_order_yields_a_terminal_action(tool_shopper, request_):
    resolution = tool_shopper.resolve(request_)
    assert resolution.intent.read_only and "action" not in values(resolution)


def test_a_remark_is_set_aside_and_reported(tool_shopper):
    resolution = tool_shopper.resolve("Our ladder just broke. Pick one out and set it aside for me")
    intent = resolution.intent
    assert (intent.goal, intent.subject, intent.not_understood) == ("act", "ladder", [])
    assert "Our ladder just broke" in resolution.notices[0]
    assert parse_request("We're painting the shed, so show me ladders").remarks == ["We're painting the shed"]


def test_a_possession_that_the_history_cannot_explain_is_not_dropped(tool_shopper):
    assert tool_shopper.resolve("show me saws with my workbench").intent.not_understood == ["workbench"]


def test_a_follow_up_does_not_act_on_a_list_that_was_not_understood(tool_shopper):
    first = tool_shopper.resolve("show me saws that aren't electric")
    previous = PreviousRun(request=first.intent.summary, intent=first.intent, constraints=first.constraints)
    assert tool_shopper.resolve("save the first one", previous=previous).intent.not_understood == [
        "that aren't electric"
    ]


def test_a_page_that_fits_only_in_part_is_not_acted_on(tool_shopper):
    assert not tool_shopper.resolve("add the ladder I looked at in March to my cart").intent.not_understood
    assert tool_shopper.resolve("add the wooden ladder I looked at in March to my cart").intent.not_understood == [
        "wooden"
    ]


def test_no_task_and_unreadable_text_get_no_site_and_no_question(resolver):
    thanks, foreign = (
        resolver.resolve("thanks, that's all"),
        resolver.resolve("Leg mir bitte eine Leiter in den Warenkorb"),
    )
    assert (thanks.intent.goal, bool(thanks.answer), thanks.intent.not_understood) == ("none", True, [])
    assert foreign.intent.not_understood == ["Leg mir bitte eine Leiter in den Warenkorb"]
    assert not (thanks.constraints or thanks.questions or foreign.constraints or foreign.questions)


def test_a_question_about_the_past_lists_entries_and_never_says_no(tool_shopper):
    found = tool_shopper.resolve("did I look at a ladder?")
    assert (found.intent.goal, found.constraints) == ("recall", [])
    assert f"March 2025, {TOOLS}: visit “Sturdy ladder | Tools”" in found.answer and "hammer" not in found.answer
    assert "Save to favourites" in tool_shopper.resolve("did I save a ladder?").answer
    assert "may not have been recorded" in tool_shopper.resolve("did I buy a ladder?").answer
    assert "may not have been recorded" in tool_shopper.resolve("did I look at a ladder yesterday?").answer
    assert tool_shopper.resolve("how many ladders did I look at?").intent.not_understood
