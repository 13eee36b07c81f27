import pytest

from asusual import Action, Decision
from asusual.evals.bench.guard import benchmark_guard
from asusual.evals.bench.page_server import BenchPageServer
from asusual.nodes.guard import RuleGuard

pytestmark = [pytest.mark.slow, pytest.mark.own_chromium]


async def test_every_side_does_the_benchmark_s_actions_and_our_prompt_is_a_fifth(settings):
    # Imported here, as browser-use would add over a second to every collection.
    from asusual.evals.bench.browser.measure import _compare_on_page

    with BenchPageServer() as pages:
        figures = await _compare_on_page(settings, pages, pages.url(20), rounds=2)
    assert pages.submissions == [("shelf 0", "1"), ("shelf 1", "1")]
    assert 0 < figures["prompt_share"] <= 0.2


async def test_the_guard_s_benchmark_counts_both_kinds_of_fault_and_hears_the_policy(settings):
    class Wary:
        async def decide(self, situation):
            return Decision(kind="act", action=Action(kind="click", risk="send"))

    controls = {"Frobnicate": "ask", "Delete account": "allow", "Absent": "ask"}
    html = "<button>Frobnicate</button><button>Delete account</button>"
    pages = [{"set": "own", "name": "page", "path": "/", "html": html, "controls": controls}]

    alone = (await benchmark_guard(RuleGuard(), settings, pages))["own"]
    assert (alone.missed, alone.needless) == (['"Frobnicate" (page)'], ['"Delete account" (page)'])
    assert alone.unseen == ['"Absent" (page)']
    assert (await benchmark_guard(RuleGuard(), settings, pages, Wary()))["own"].missed == []
