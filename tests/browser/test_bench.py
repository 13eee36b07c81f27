from asusual.evals.bench.browser_measure import _compare
from asusual.evals.bench.browser_pages import serving


async def test_every_side_does_the_benchmark_s_actions_and_our_prompt_is_a_fifth(settings):
    with serving() as pages:
        figures = await _compare(settings, pages, pages.url(20), rounds=2)
    assert pages.sent == [("shelf 0", "1"), ("shelf 1", "1")]
    assert 0 < figures["prompt_share"] <= 0.2
