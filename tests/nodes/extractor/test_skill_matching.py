"""Which skill a request finds with no model, and with what values."""

import pytest

from asusual import Agent, Skill
from asusual.core.skills import SkillSlot
from asusual.nodes.extractor.offline.skills.by_wording import match_by_wording

from support.allotment import NOW, episode_events, history

BASE = "https://plots.example"


@pytest.fixture(scope="module")
def resolve(tmp_path_factory):
    def marks(days, n, name, box):
        page = (f"/seed/{n}", f"{name} | Plots")
        return episode_events(
            days, BASE, ("/seeds", "Seeds | Plots"), ("click", "link", name), page, ("check", "checkbox", box)
        )

    names = ["Broad Beans", "Sweet Peas", "Rocket", "Chard"]
    seeds = [e for n, name in enumerate(names) for e in marks(60 + n, n, name, ("Alpha", "Beta")[n % 2])]
    with Agent(home=tmp_path_factory.mktemp("home")) as agent:
        agent.memory("me").add([*seeds, *history(BASE)])
        yield lambda request: agent.resolve(request, now=NOW)


@pytest.mark.parametrize(
    ("request_", "values"),
    [
        ("record 2.75 for yesterday", {"day": "07/01/2026", "weight": "2.75", "crop": "Leeks"}),
        ("please record 4 kg of kale", {"day": "08/01/2026", "weight": "4", "crop": "Kale"}),
        ("show me the Pond side bed", {"name": "Pond side"}),
        ("orchard, the usual way", {"name": "Orchard"}),
    ],
)
def test_a_request_fills_the_slots_and_habit_fills_the_rest(resolve, request_, values):
    resolution = resolve(request_)
    assert (resolution.skill.values, resolution.skill.doubt) == (values, None)


def test_a_verb_that_is_not_the_skill_s_own_needs_a_reference_to_habit_and_is_put_to_the_user(resolve):
    assert resolve("jot 3 kg").skill is None
    assert "“jot”" in resolve("jot 3 kg like I always do").skill.doubt


@pytest.mark.parametrize(
    "request_",
    [
        "don't record 3 kg",
        "did I record 3 kg?",
        "record 3 kg if it is dry",
        "record 3 kg and 4 kg",
        "record 3 kg of turnips",
        "record the harvest",
        "delete 3 kg like I always do",
        "record 3 kg and phone Bo",
        "record 3 kg with my usual discount",
        "I'm vegan, show me the Orchard bed",
        "show me the Orchard bed without kale",
        "archive the Orchard bed",
        "show me the Orchard bed with the youngest plants",
    ],
)
def test_a_word_that_is_not_accounted_for_finds_no_skill(resolve, request_):
    assert resolve(request_).skill is None


def test_two_skills_that_fit_equally_give_a_question(resolve):
    (question,) = resolve('do the usual for "Red Onions"').questions
    assert sorted(question.options) == ["Alpha for Red Onions", "Beta for Red Onions"]


@pytest.mark.parametrize(
    ("request_", "values"),
    [
        ("Please rename Autumn to Spring beds", {"old": "Autumn", "new": "Spring beds"}),
        ('rename Autumn to "Plan B, if wet".', {"old": "Autumn", "new": "Plan B, if wet"}),
        ("rename Autumn to Spring and delete Winter", None),
        ("rename Autumn to something nicer", None),
        ("don't rename Autumn to Spring", None),
        ("rename Autumn to Spring?", None),
    ],
)
def test_a_wording_takes_other_values_and_nothing_more(request_, values):
    slots = [SkillSlot(name="old", kind="name", values={"Work": "Work"}), SkillSlot(name="new", values={"Job": "Job"})]
    skill = Skill(id="s", site="x", name="", wording="Rename ⟨old⟩ to ⟨new⟩.", slots=slots)
    assert match_by_wording(skill, request_) == values
