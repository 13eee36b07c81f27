"""Finding the right item, acting on it once, and saying no more than the page shows."""

import pytest

from support.catalogue import SEARCH, catalogue, describe_run, only, plain_head, sort, terminal_action
from support.pages import serve

ORIGIN_BOXES = "<fieldset><legend>Origin</legend>{}</fieldset>".format(
    "".join(
        f"""<label><input type=checkbox onchange="set({{origin: checked ? '{place}' : ''}})">{place}</label>"""
        for place in ("China", "Japan", "Taiwan")
    )
)
CART = """<button onclick="keep('cart').then(() => said.textContent = 'Added to your bag')">Add to bag</button>
<p role=status id=said></p>"""
HABIT = {"hard": False, "source": "history"}


def test_a_filter_that_the_site_has_no_control_for_is_met_by_the_choice_of_a_result(execute):
    with catalogue(head=plain_head, per_page=3, item=CART) as site:
        wanted = [only("origin", "Taiwan"), only("grams", 200, "gte"), terminal_action("Add to cart")]
        result = execute(site.url, *wanted, goal="act", subject="oolong")
    assert (result.status, site.kept) == ("done", [("cart", "Old Pier Oolong")]), describe_run(result)


def test_a_list_that_the_site_cannot_narrow_is_not_called_done(execute):
    with catalogue() as site:
        result = execute(site.url, only("price", 10, "lte"))
    assert result.status == "partial" and "price" in result.reason, describe_run(result)


def test_one_constraint_that_cannot_be_met_does_not_cost_the_others(execute):
    with catalogue(ORIGIN_BOXES) as site:
        result = execute(site.url, only("harvest", 2020, "gte"), only("origin", "Japan"))
    assert (result.status, site.shown) == ("partial", ["Spring Rain Sencha", "Pale Moon Sencha"]), describe_run(result)


def test_a_near_miss_is_left_alone(execute):
    with catalogue(SEARCH, item=CART) as site:
        result = execute(site.url, terminal_action("Add to cart"), goal="act", subject="Misty Peak Sencha", named=True)
    assert (result.status != "done", site.kept) == (True, []), describe_run(result)
    assert "Misty Peak Sencha" in result.reason


@pytest.mark.parametrize(
    ("constraints", "intent"),
    [
        ([], {"subject": "Sencha", "named": True}),
        ([], {"subject": "oolong", "quantity": 2}),
        ([{"kind": "attribute", "key": "feature", "op": "not", "value": "caffeine"}], {"subject": "oolong"}),
    ],
    ids=["several fit the name", "a quantity", "an exclusion that no field settles"],
)
def test_nothing_is_added_on_a_guess(execute, constraints, intent):
    with catalogue(SEARCH, item=CART) as site:
        result = execute(site.url, *constraints, terminal_action("Add to cart"), goal="act", **intent)
    assert (result.status != "done", site.kept) == (True, []), describe_run(result)


def test_a_site_that_matches_words_exactly_is_searched_in_the_singular(execute):
    with catalogue(SEARCH) as site:
        result = execute(site.url, subject="senchas", question="how many are there?")
    assert (result.status, len(site.shown)) == ("done", 3) and result.answer.startswith("3 "), describe_run(result)


def test_a_habit_that_empties_the_list_is_taken_back_and_reported(execute):
    with catalogue(SEARCH + ORIGIN_BOXES) as site:
        result = execute(site.url, only("origin", "Japan", **HABIT), subject="oolong")
    assert (result.status, len(site.shown)) == ("done", 5), describe_run(result)
    assert [check.seen for check in result.not_applied] == ["it would leave no results"]


def test_a_word_of_the_subject_beats_the_habit_for_its_filter(execute):
    with catalogue(SEARCH + ORIGIN_BOXES) as site:
        result = execute(site.url, only("origin", "Japan", **HABIT), subject="China sencha")
    assert (result.status, site.shown) == ("done", ["Low Tide Sencha"]), describe_run(result)
    assert [(c.value, c.source) for c in result.constraints] == [("China", "request")]


def test_a_terminal_action_is_found_in_a_menu_and_not_confused_with_another(execute):
    menu = """<details><summary>More</summary>
    <button onclick="keep('list').then(() => textContent = 'Remove from favourites')">Add to favourites</button>
    </details>"""
    with catalogue(item=CART + menu) as site:
        result = execute(site.url, terminal_action("Add to wish list"), goal="act", pick=2)
    assert (result.status, site.kept) == ("done", [("list", "Amber Dusk Oolong")]), describe_run(result)


def test_what_is_done_already_is_not_undone(execute):
    with catalogue(item="<button onclick=keep('toggle')>Unfollow</button>") as site:
        result = execute(site.url, terminal_action("Follow"), goal="act")
    assert (result.status, site.kept) == ("done", []), describe_run(result)


def test_a_request_that_leaves_no_trace_on_the_page_is_not_called_done(execute):
    with catalogue(item="<button onclick=keep('cart')>Add to cart</button>") as site:
        result = execute(site.url, terminal_action("Add to cart"), goal="act")
    assert (result.status != "done", len(site.kept)) == (True, 1), describe_run(result)


SIZED = """<form onsubmit="event.preventDefault(); keep(tin.value).then(() => said.textContent = 'Added to your cart')">
<label>Tin <select id=tin required><option value="">Choose<option>Small<option>Large</select></label>
<button>Add to cart</button></form><p role=status id=said></p>"""


def test_a_variant_is_chosen_on_the_item_s_own_page(execute):
    with catalogue(item=SIZED) as site:
        tin = {"kind": "attribute", "key": "tin", "value": "Large"}
        result = execute(site.url, tin, terminal_action("Add to cart"), goal="act")
    assert (result.status, site.kept) == ("done", [("Large", "Misty Peak Oolong")]), describe_run(result)


def test_a_required_choice_that_nothing_gives_is_not_guessed(execute):
    with catalogue(item=SIZED) as site:
        result = execute(site.url, terminal_action("Add to cart"), goal="act")
    assert (result.status != "done", site.kept) == (True, []) and "Tin" in result.reason, describe_run(result)


def test_a_question_is_answered_from_the_item_s_page(execute):
    with catalogue(SEARCH) as site:
        result = execute(site.url, goal="open", subject="Pale Moon Sencha", named=True, question="what is its origin?")
    assert result.answer == "Pale Moon Sencha: Origin Japan", describe_run(result)


JOURNEY = """<title>Ferries</title><form action=/trip>
<label>Departure <input id=a autocomplete=off></label><input type=hidden name=a>
<label>Arrival <input id=b autocomplete=off></label><input type=hidden name=b><ul id=hints role=listbox></ul>
<label>Date <input type=date name=day></label><button>Find sailings</button></form><script>
for (const id of 'ab') { const field = document.getElementById(id); field.oninput = () => setTimeout(() => {
  hints.innerHTML = ['North Skerry Point', 'Skerry', 'Great Holm'].filter(port => port.includes(field.value))
    .map(port => `<li role=option>${port}</li>`).join('');
  hints.onclick = ({target}) => { field.value = document.getElementsByName(id)[0].value = target.textContent;
    hints.innerHTML = '' } }, 150) }</script>"""


def test_a_form_is_filled_through_its_autocompletes_and_sent(execute):
    places = [{"kind": "location", "key": key, "value": value} for key, value in (("from", "Skerry"), ("to", "Holm"))]
    day = {"kind": "attribute", "key": "date", "value": "2031-05-04"}
    with serve({"/": JOURNEY, "/trip": "<h1>Sailings</h1><p>The crossing takes 1 h 20 min.</p>"}) as site:
        result = execute(site.url, *places, day, goal="form", question="how long is the crossing?")
    sent = [hit.query for hit in site.hits if hit.path == "/trip"]
    assert sent == [{"a": "Skerry", "b": "Great Holm", "day": "2031-05-04"}], describe_run(result)
    assert (result.status, result.answer) == ("done", "1 h 20 min"), describe_run(result)


def test_a_captcha_is_handed_over(execute):
    with serve({"/": "<title>One moment</title><p>Verify you are human.</p>"}) as site:
        result = execute(site.url, subject="oolong")
    assert [question.kind for question in result.questions] == ["hand_over"], describe_run(result)


def test_a_sorting_form_is_sent_though_the_results_are_not_yet_in_order(execute):
    options = "<option value=''>None<option>Price<option>Grams"
    form = f"""<form><label>Sort on <select name=by id=by>{options}</select></label>
    <select name=sort2>{options}</select><button>Update</button></form><script>by.value = state.by || ''</script>"""
    with catalogue(form, head=plain_head) as site:
        result = execute(site.url, sort("Grams"))
    assert site.shown[0] == "Pale Moon Sencha" and len(result.steps) == 3, describe_run(result)
