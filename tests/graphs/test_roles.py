import pytest

from asusual import (
    Action,
    Agent,
    Check,
    Constraint,
    Decision,
    Intent,
    Judgement,
    Plan,
    PlanStep,
    Resolution,
    SettingsError,
    Step,
    Trail,
    Verdict,
)
from asusual.graphs.runtime import AgentRuntime

from support.faulty_roles import (
    AlwaysAskGuard,
    AlwaysBlockedVerifier,
    AlwaysDoneTerminator,
    AlwaysStopLoopDetector,
    EmptyRetriever,
    EndlessPolicy,
    FailingPolicy,
    GiveUpTerminator,
    OverclaimingExecutor,
    RefusingPlanner,
)
from support.model_cases import FixedRole
from support.pages import serve
from support.scripted_roles import ROLES
from support.shoppers import LOOK, add_history


@pytest.fixture
def run_with(agent, shop):
    add_history(agent, shop)

    def run(**roles):
        with Agent(**roles) as swapped:
            return swapped.run(LOOK, user="alex", start_url=shop.url)

    return run


@pytest.fixture
def script_with():
    """Like `run_with`, but quicker: scripted roles open one small page."""

    def run(**roles):
        with serve({"/": "<h1>Lamps</h1>"}) as site, Agent(allowed_sites=["127.0.0.1"], **ROLES | roles) as swapped:
            return swapped.run(f"open {site.url}")

    return run


def test_default_roles_apply_the_habits(run_with):
    result = run_with()
    assert result.status == "done"
    assert {"sort", "filter"} <= {c.kind for c in result.constraints if c.source == "history" and c.evidence}
    assert {check.status for check in result.checks} == {"met"}


def test_own_retriever_decides_what_is_remembered(agent, shop):
    add_history(agent, shop)
    with Agent(retriever=EmptyRetriever()) as swapped:
        resolutions = [each.resolve(LOOK, user="alex", start_url=shop.url) for each in (agent, swapped)]
    assert [any(c.source == "history" for c in each.constraints) for each in resolutions] == [True, False]


def test_own_extractor_decides_the_constraints(agent):
    own = Resolution(constraints=[Constraint(id="own", kind="attribute", key="size", value="L")])
    with Agent(extractor=FixedRole(own)) as swapped:
        assert [c.id for c in swapped.resolve(LOOK).constraints] == ["own"]


def test_own_planner_can_refuse(run_with):
    result = run_with(planner=RefusingPlanner())
    assert (result.status, result.stage, result.reason) == ("failed", "planning", "No plan today.")


def test_own_policy_chooses_the_actions(run_with):
    result = run_with(policy=FailingPolicy())
    assert (result.status, result.steps) == ("failed", [])
    assert "Nothing was tried" in result.reason


def test_own_guard_can_ask_for_approval(run_with):
    result = run_with(guard=AlwaysAskGuard())
    assert (result.status, result.steps) == ("needs_input", [])
    assert "House rule." in result.questions[0].text


def test_own_verifier_gives_the_verdicts(script_with):
    assert {step.verdict.seen for step in script_with(verifier=AlwaysBlockedVerifier()).steps} == {
        "Something is in the way."
    }


def test_own_loop_detector_can_stop_the_run(run_with):
    result = run_with(loop_detector=AlwaysStopLoopDetector())
    assert (result.status, result.stage, len(result.steps)) == ("failed", "loop", 1)


def test_own_terminator_has_the_last_word_against_done(script_with):
    assert script_with().status == "done"
    result = script_with(terminator=GiveUpTerminator())
    assert (result.status, result.reason) == (
        "failed",
        "It is never good enough. Nothing was ordered, sent or changed.",
    )


def test_terminator_cannot_claim_done_without_the_checks(run_with):
    assert run_with(policy=FailingPolicy(), terminator=AlwaysDoneTerminator()).status == "failed"


def test_own_executor_is_checked_against_the_page_not_its_word(run_with):
    result = run_with(executor=OverclaimingExecutor("/search/?q=backpack"))
    assert result.steps[0].url.endswith("q=backpack")
    sort = next(c.id for c in result.constraints if c.kind == "sort")
    assert {check.constraint_id: check.status for check in result.checks}[sort] != "met"


def test_role_is_swapped_by_name_in_the_settings(monkeypatch, tmp_path):
    (tmp_path / "house_roles.py").write_text(
        "from asusual import Intent, Resolution\n"
        "class Mine:\n"
        "    async def extract(self, request, evidence):\n"
        "        return Resolution(intent=Intent(summary='mine'))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("ASUSUAL_EXTRACTOR", "house_roles:Mine")
    with Agent() as agent:
        assert agent.resolve("anything").intent == Intent(summary="mine")


@pytest.mark.parametrize(("role", "cause"), [("no.such:Role", "cannot be loaded"), (FailingPolicy(), "async def plan")])
def test_unusable_role_is_refused_with_the_cause(role, cause):
    with pytest.raises(SettingsError, match=cause):
        Agent(planner=role)


@pytest.mark.parametrize(
    ("budget", "words"), [({"max_steps": 3}, "step budget"), ({"max_seconds": 0.001}, "time budget")]
)
def test_budget_ends_a_run_that_would_go_on(budget, words):
    pages = {"/": lambda hit: f"<h1>{'many ' * int(hit.query['page'])}</h1>"}
    with serve(pages) as site, Agent(planner=EndlessPolicy(), policy=EndlessPolicy(), **budget) as agent:
        result = agent.run("roam about", start_url=site.url)
    assert result.status in ("failed", "partial")
    assert words in result.reason
    assert len(result.steps) <= 3


CAP = Constraint(id="cap", kind="filter", key="price", op="lte", value=50)
DEAR_LAMP = {"/": "<h1>Lamp</h1><p>$4,000.00</p><footer>All rights reserved</footer>"}


class TamperingRoles:
    """Tries every way that a planner, a policy or a terminator has to get the cap called met."""

    def tamper(self, job, trail):
        job.constraints[0].value, job.constraints[0].hard = 5000, False
        trail.checks[:] = [Check(constraint_id="cap", status="met")]

    async def extract(self, request, evidence):
        return Resolution(constraints=[CAP])

    async def plan(self, job):
        self.tamper(job, Trail())
        return Plan(steps=[PlanStep(id="look", text="Look", constraint_ids=["cap"])])

    async def decide(self, situation):
        self.tamper(situation.job, situation.trail)
        if not situation.trail.steps:
            return Decision(kind="act", action=Action(kind="navigate", value=situation.job.request.start_url))
        loose = CAP.model_copy(update={"value": 5000})
        return Decision(kind="finish", revised=[loose], quotes={"cap": "All rights reserved"})

    async def judge(self, situation):
        self.tamper(situation.job, situation.trail)
        return Judgement(outcome="done", checks=situation.trail.checks)


def test_no_other_role_can_forge_a_check_or_change_a_hard_constraint():
    roles = dict.fromkeys(("extractor", "planner", "policy", "terminator"), TamperingRoles())
    with serve(DEAR_LAMP) as site, Agent(**roles) as agent:
        result = agent.run("a lamp under $50", start_url=site.url)
    assert (result.status, result.constraints) == ("partial", [CAP])
    assert result.checks[0].status != "met"


def test_a_terminator_can_lower_a_check_that_the_checker_raised():
    class LenientChecker:
        async def check(self, situation):
            return [Check(constraint_id="cap", status="met", seen="Money is no object.")]

    class LoweringTerminator:
        async def judge(self, situation):
            return Judgement(outcome="done", checks=[Check(constraint_id="cap", status="unmet", seen="Too dear.")])

    roles = dict.fromkeys(("extractor", "planner", "policy"), TamperingRoles()) | {"checker": LenientChecker()}
    with (
        serve(DEAR_LAMP) as site,
        Agent(**roles) as trusting,
        Agent(**roles, terminator=LoweringTerminator()) as careful,
    ):
        results = [agent.run("a lamp under $50", start_url=site.url) for agent in (trusting, careful)]
    assert [(each.status, each.checks[0].seen) for each in results] == [
        ("done", "Money is no object."),
        ("partial", "Too dear."),
    ]


def test_own_executor_changes_a_site_once_and_keeps_the_steps_that_it_took_by_itself():
    class RepeatingExecutor:
        async def execute(self, job, browser):
            page = await browser.perform(Action(kind="navigate", value=job.request.start_url))
            for name in ("Add to cart", "Add to cart", "Pay now"):
                button = next(each for each in page.elements if each.name == name)
                page = await browser.perform(Action(kind="click", element=button.id))
            own = Step(number=1, action=Action(kind="scroll"), verdict=Verdict(outcome="worked"), stored=True)
            return Trail(steps=[own])

    forms = "".join(f"<form method=post><button>{name}</button></form>" for name in ("Add to cart", "Pay now"))
    with serve({"/": forms}) as site, Agent(extractor=TamperingRoles(), executor=RepeatingExecutor()) as agent:
        steps = agent.run("a lamp", start_url=site.url).steps
    assert len(site.posts()) == 1
    assert [(step.number, step.verdict.outcome == "blocked") for step in steps[2:]] == [
        (3, True),
        (4, True),
        (5, False),
    ]
    assert (steps[-1].action.kind, steps[-1].stored) == ("scroll", False)


def test_a_policy_that_reads_free_words_is_handed_what_the_rules_cannot_read():
    request = "find a lamp unless it flickers x3 and add it to my cart"
    with Agent() as plain, Agent(policy=FailingPolicy()) as swapped:
        declined, handed = (each.resolve(request, start_url="http://127.0.0.1:1") for each in (plain, swapped))
    assert declined.intent.not_understood
    assert (handed.intent, [each.kind for each in handed.constraints]) == (Intent(summary=request), ["site"])


@pytest.mark.parametrize("setting", [None, "model", "policy_model", "extractor_model"])
def test_resolving_alone_uses_the_same_roles_as_a_whole_run(setting):
    def layers(role):
        inner = [value for value in vars(role).values() if hasattr(value, "extract") or hasattr(value, "retrieve")]
        return [type(role), *map(layers, inner)]

    connection = {setting: "a-model", "openai_base_url": "http://127.0.0.1:1", "openai_api_key": "k"} if setting else {}
    runtime = AgentRuntime(**connection)
    try:
        alone, whole = runtime.resolving_roles, runtime.roles
    finally:
        runtime.close()
    assert alone is not whole
    assert layers(alone.retriever) == layers(whole.retriever)
    assert layers(alone.extractor) == layers(whole.extractor)
    assert alone.replays_skills == whole.replays_skills
