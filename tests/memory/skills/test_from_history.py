"""What is learned from trails, by their structure alone."""

from asusual.memory.episodes.segments import split_into_segments
from asusual.memory.skills.from_history import learn_skills

from support.allotment import episode_events, history, logs_harvest

BASE = "https://plots.example"


def learned(events, search_url=None):
    segments = split_into_segments(sorted(events, key=lambda event: event.time))
    return learn_skills("plots.example", [segment.events for segment in segments], search_url)


def steps_of(skill):
    return [step.describe() for step in skill.steps]


def test_a_form_bears_a_stray_click_another_order_and_a_drifted_habit():
    (form,) = [skill for skill in learned(history(BASE)) if skill.changes_site]
    assert steps_of(form) == [
        "open plots.example/log",
        'type "⟨day⟩" in "Day"',
        'type "⟨weight⟩ kg" in "Weight"',
        'choose "⟨crop⟩" from "Crop"',
        'click "Record"',
    ]
    assert {slot.name: slot.default for slot in form.slots} == {"day": "today", "weight": None, "crop": "Leeks"}
    assert form.slot("day").format == "%d/%m/%Y"
    assert [step.changes for step in form.steps] == [False] * 4 + [True]


def test_a_page_with_an_id_is_reached_by_the_link_that_names_it():
    (view,) = [skill for skill in learned(history(BASE)) if not skill.changes_site]
    assert steps_of(view) == ["open plots.example/", 'click "⟨name⟩"', 'click "Oldest plants"']
    assert view.support == 4


def test_visits_alone_give_an_address_with_the_subject_in_its_path_or_its_query():
    names = ["Old Town", "Harbour", "Green Park"]
    visits = [
        event
        for days, name in enumerate(names, 1)
        for event in (
            *episode_events(
                days, BASE, (f"/area/{name.lower().replace(' ', '-')}/flats?sort=newest", f"Flats in {name}")
            ),
            *episode_events(days + 9, BASE, (f"/weather?place={name.replace(' ', '+')}", f"{name} forecast")),
        )
    ]
    opened = {skill.filled({"name": "Mill End"})[0].value for skill in learned(visits)}
    assert opened == {f"{BASE}/area/mill-end/flats?sort=newest", f"{BASE}/weather?place=Mill%20End"}


def test_actions_in_a_row_and_a_habitual_comment_are_done_on_an_item_found_by_search():
    def on(days, n, name):
        page = (f"/seed/{n}", f"{name} | Plots")
        moves = [
            ("check", "checkbox", "Sown"),
            ("type", "textbox", "Note", "In the ground"),
            ("submit", "button", "Post"),
        ]
        return episode_events(days, BASE, page, *moves, page)

    events = [*on(3, 17, "Broad beans"), *on(8, 4, "Sweet peas"), *on(12, 9, "Rocket")]
    (skill,) = learned(events, BASE + "/find?q={query}")
    assert [step.describe() for step in skill.filled({"item": "Chard", "note": "In the ground"})] == [
        "open plots.example/find?q=Chard",
        'click "Chard"',
        'tick "Sown"',
        'type "In the ground" in "Note"',
        'click "Post"',
    ]
    assert skill.slot("note").default == "In the ground"


def test_one_form_is_two_jobs_where_its_fields_change_together():
    def spends(days, payee, pot):
        fields = [("type", "textbox", "Payee", payee), ("select", "combobox", "Pot", pot)]
        return episode_events(days, BASE, ("/spend", "Spend"), *fields, ("submit", "button", "Save"))

    events = [
        e for days in (2, 6, 10) for e in (*spends(days, "Seed shop", "Seeds"), *spends(days + 1, "Council", "Rent"))
    ]
    assert {tuple(slot.default for slot in skill.slots) for skill in learned(events)} == {
        ("Seed shop", "Seeds"),
        ("Council", "Rent"),
    }


def test_a_job_done_once_or_by_an_agent_is_no_skill():
    by_agent = [e.model_copy(update={"by_agent": True}) for days in (1, 2, 3) for e in logs_harvest(days, BASE, "1")]
    assert learned([*by_agent, *logs_harvest(9, BASE, "2")]) == []


def test_a_skill_keeps_its_id_when_the_job_is_done_again():
    before = {skill.id for skill in learned(history(BASE))}
    assert {skill.id for skill in learned([*history(BASE), *logs_harvest(1, BASE, "4", "Plums")])} == before


def test_a_form_keeps_the_page_that_hands_it_a_value_and_the_words_that_are_always_added():
    def orders(days_ago, seed, phone):
        first = [("/seeds", "Seeds | Plots"), ("type", "textbox", "Variety", seed), ("submit", "button", "Go on")]
        fields = [("type", "textbox", "Note", f"{seed[::-1]} for spring"), ("type", "textbox", "Phone", phone)]
        second = [(f"/order?seed={seed}", "Order | Plots"), *fields, ("submit", "button", "Order"), ("/", "Plots")]
        return episode_events(days_ago, BASE, *first, *second)

    doings = [orders(3, "kale", "0163 2901 a"), orders(9, "leek", "0163 2902 b"), orders(20, "pea", "0163 2903 c")]
    (skill,) = [each for each in learned([event for doing in doings for event in doing]) if each.changes_site]
    for note in ("early", "early for spring"):
        steps = skill.filled({"variety": "bean", "note": note, "phone": "0207 1"})
        assert [step.value for step in steps if step.value] == [f"{BASE}/seeds", "bean", "early for spring", "0207 1"]


def test_a_usual_view_is_learned_behind_a_link_that_says_more_than_its_title():
    def opens(days_ago, number, name, *more):
        top = [("/", "Plots"), ("click", "link", "Folders"), ("/folder/1", "Folder: All | Plots")]
        inner = [("click", "link", f"Look inside {name}"), (f"/folder/{number}", f"Folder: {name} | Plots")]
        return episode_events(days_ago, BASE, *top, *inner, *more)

    events = []
    for at, name in enumerate(["Seeds", "Tools", "Rota"]):
        ordered = ("click", "link", "Oldest"), (f"/folder/{at + 2}?order=age", f"Folder: {name} | Plots")
        events += [*opens(2 + at, at + 2, name, *ordered), *opens(10 + at, at + 2, name)]
    expected = ["open plots.example/folder/1", 'click "Look inside ⟨name⟩"', 'click "Oldest"']
    assert expected in [steps_of(skill) for skill in learned(events)]


def test_a_site_s_sections_are_no_kind_of_page():
    visits = enumerate(["Tags", "Users", "Badges", "Help"], 1)
    events = [
        event for days, name in visits for event in episode_events(days, BASE, (f"/{name.lower()}/", f"{name} | Plots"))
    ]
    assert learned(events) == []


def test_no_view_is_learned_without_a_link_that_always_follows_and_leaves_no_trace_in_the_address():
    def views(*more):
        ordered = [("/beds", "Beds | Plots"), ("click", "link", "Oldest"), ("/beds?order=age", "Beds | Plots")]
        events = [event for days in (2, 5, 9) for event in episode_events(days, BASE, ("/", "Plots"), *ordered, *more)]
        return [skill for skill in learned(events) if not skill.changes_site]

    assert views()
    assert not views(("click", "link", "Mine"), ("/beds?order=age", "Beds | Plots"))


def test_controls_whose_names_differ_only_by_a_number_are_separate_steps():
    seats = [("check", "checkbox", "Seat 12"), ("check", "checkbox", "Seat 13"), ("click", "button", "Save")]
    events = [event for day in (1, 2, 3) for event in episode_events(day, BASE, ("/seats", "Seats"), *seats)]
    (skill,) = [skill for skill in learned(events) if skill.changes_site]
    assert [(step.name, step.place) for step in skill.steps[1:]] == [("Seat 12", 0), ("Seat 13", 0), ("Save", 0)]
