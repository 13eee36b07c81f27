import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.site_names import find_named_sites


@pytest.mark.parametrize(
    ("request_", "goal", "subject"),
    [
        ("toasters", "list", "toasters"),
        ("hey can u find some wireless earbuds", "list", "wireless earbuds"),
        ("I'm off camping next week so dig out some sleeping bags would you", "list", "sleeping bags"),
        ("my umbrella broke yesterday, show me some", "list", "umbrella"),
        ("I was looking for a gift for my dad. show me watches", "list", "watches"),
        ("what's everyone saying about beekeeping", "list", "beekeeping"),
        ("book shelves in oak", "list", "book shelves"),
        ("first aid kits", "list", "first aid kits"),
        ("do they sell umbrellas", "list", "umbrellas"),
        ("do my usual search for boots", "list", "boots"),
        ("order the novels by title", "list", "novels"),
        ('please search for "cast iron pan"', "list", "cast iron pan"),
        ("look for yoga mats and open the third one", "open", "yoga mats"),
        ("throw a phone case in the basket", "act", "phone case"),
        ("add two packs of AA batteries to my cart", "act", "AA batteries"),
        ("keep an eye on the question about tomato blight", "act", "tomato blight"),
        ("time for new trainers - line them up how I like and hang on to the first", "act", "trainers"),
        ("show me mugs by the maker I usually buy from", "list", "mugs"),
        ("show me what people are asking about my usual topic", "list", ""),
        ("What's on the forum about bees? Bring it up", "list", "bees"),
        ("list the teams, newest first, and name the top one", "list", "teams"),
        ("what is the height of Old Mill?", "open", "Old Mill"),
        ("blue mugs today", "list", "blue mugs"),
        ("show me suits", "list", "suits"),
        ("homes with at least 2 baths", "list", "homes"),
        ("find songs with rain in the title", "list", "rain songs"),
        ("find my usual shampoo", "list", "shampoo"),
        ("where was that article I read about bees", "revisit", "bees"),
        ("compare the two cheapest tents", "other", "tents"),
        ("reply to the thread about tents saying thanks", "other", "tents"),
        ("buy a ladder", "other", "ladder"),
    ],
)
def test_goal_and_subject_are_found_among_chatter(request_, goal, subject):
    intent = parse_request(request_).intent
    assert (intent.goal, intent.subject) == (goal, subject)


@pytest.mark.parametrize(
    ("request_", "stated"),
    [
        ("tents under £200, 4 stars and up", ["price: at most 200 GBP", "rating: at least 4"]),
        ("coats between 50 and 100 dollars in blue or green", ["price: 50 to 100 USD", "feature: blue or green"]),
        (
            "laptops with at least 16GB, no Acme or Initech",
            ["size: at least 16 gb", "exclude: not Acme", "exclude: not Initech"],
        ),
        ("flats with 2+ bedrooms for 900,50 € or less", ["bedrooms: at least 2", "price: at most 900.5 EUR"]),
        ("27 inch screens", []),
        ("candles, unscented only this time", ["feature: unscented"]),
        ("I need to go from Old Mill to Grand Arcade", ["from: Old Mill", "to: Grand Arcade"]),
        ("the top-rated top-loader", ["sort: top rated"]),
        ("route to Old Mill from where I usually leave from by car", ["to: Old Mill", "mode: car"]),
        ("route from the place I always start from to Old Mill using my usual transport", ["to: Old Mill"]),
        ("mugs rated as highly as I normally want", []),
        ("add Blue Moon to my listening queue", ["action: Add to listening queue"]),
        ("mugs with my usual filter, ranked the way I prefer", []),
        ("route from Old Mill to my usual gym walking", ["from: Old Mill", "mode: walk"]),
        ("only ones under 30", ["price: at most 30"]),
        ("chairs, dearest first", ["sort: price high to low"]),
        ("sort plants by capacity, biggest first", ["sort: capacity descending"]),
        ("sofas under 1.000 €", ["price: at most 1000 EUR"]),
        ("sofas under 1 299,99 €", ["price: at most 1299.99 EUR"]),
        ("tents under 1.250 kg", ["size: at most 1.25 kg"]),
        ("a room for the 17th, it came to £72.45", []),
        ("toys for kids under 10", []),
        ("flights to Leeds after 6 pm", ["time: after 6 pm", "feature: Leeds"]),
        ("at http://localhost:8000/shop find mugs in stock", ["site: localhost:8000", "feature: in stock"]),
        ("we've no spare pillows, show me some", []),
        (
            "bike route from Old Mill to Museum of Modern Art",
            ["from: Old Mill", "to: Museum of Modern Art", "mode: bike"],
        ),
        ("I need to get to St. Mary's Hospital, not by car", ["to: St Mary's Hospital"]),
        ("I'm at Grand Arcade, how do I get to the park on foot", ["from: Grand Arcade", "to: park", "mode: walk"]),
    ],
)
def test_what_is_stated_becomes_atomic_constraints(request_, stated):
    assert [each.describe() for each in parse_request(request_).stated] == stated


@pytest.mark.parametrize(
    ("request_", "slots"),
    [
        ("boots in my size and my usual colour", [("size", "size"), ("colour", "choice")]),
        (
            "wine of my usual grape, region and price range",
            [("grape", "choice"), ("region", "place"), ("price range", "price")],
        ),
        ("hotels from the chain I normally stay at", [("chain", "choice")]),
        ("soap that avoids the ingredients I react to", [("ingredients", "avoid")]),
        ("my usual allergy medicine", [("allergy medicine", "choice")]),
        ("villas under my nightly limit", [("nightly limit", "limit")]),
        ("mugs, ordered how I like", [("sort", "sort")]),
        ("save a mug for later", [("action", "action")]),
        ("a scarf for my sister, into my basket", []),
    ],
)
def test_what_is_left_open_becomes_slots(request_, slots):
    assert [(slot.name, slot.value_type) for slot in parse_request(request_).slots] == slots


def test_one_item_is_named_but_a_ranked_one_is_picked():
    assert parse_request("bookmark the Thai Green Curry recipe").intent.named
    ranked = parse_request("bookmark the second curry recipe").intent
    assert (ranked.named, ranked.pick) == (False, 2)


def test_a_question_is_kept_but_browsing_is_not_one():
    assert parse_request("list tents and tell me which is on top").intent.question == "which is on top"
    assert parse_request("what's new in gardening").intent.question is None


def test_a_site_is_named_only_where_the_words_say_so():
    sites = ["orchard.example", "tides.example"]
    assert find_named_sites("find a pear tree on orchard", sites) == {"orchard": "orchard.example"}
    assert find_named_sites("find an orchard ladder and check the tides", sites) == {}


_PIECES = [
    "my usual",
    "the",
    "to",
    "from",
    "by",
    "$5",
    "4+",
    "-",
    ",",
    "sort",
    "first",
    "no",
    "and",
    "i",
    "or",
    "mugs",
    '"',
    "1999",
    "at",
]


@given(st.one_of(st.text(max_size=80), st.lists(st.sampled_from(_PIECES), max_size=14).map(" ".join)))
def test_any_text_is_read_without_marks_of_the_reading_left_in_it(text):
    reading = parse_request(text)
    assert "¦" not in reading.intent.subject + "".join(str(each.value) for each in reading.stated)
    assert reading.intent.pick >= 1
