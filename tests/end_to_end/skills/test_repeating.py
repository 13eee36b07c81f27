"""A repeat costs no call, whatever passing things the page shows on the way."""

import pytest

from asusual import Agent

from support.model_server import agreeing, model_server
from support.pages import serve

REQUEST = "Turn down the dearest bid and close the round"
BOXES = "".join(f"<label><input type=checkbox name=b{n}> Notify crew {n}</label>" for n in range(40))
PAGE = """<title>Bids</title><h1>Bids</h1>
<form onsubmit="return false">%s<label><input type=checkbox name=log checked> Keep a log</label>
<button type=button onclick="save('Bid denied')">Turn down</button></form>
<label>Outcome <input></label><button onclick="save('Round closed')">Close round</button>
<script>
async function save(said) {
  await fetch('/save', {method: 'POST', body: said});
  document.body.insertAdjacentHTML('beforeend', `<div role=status><span>${said}</span><button>×</button></div>`);
}
// Whether a message has faded by the next step is a matter of timing.
if (%s) oninput = () => document.querySelector('[role=status]')?.remove();
</script>"""


def approving(agent, **options):
    result = agent.run(REQUEST, **options)
    while [question.kind for question in result.questions] == ["approval"]:
        result = agent.resume(result.run_id, True)
    return result


@pytest.mark.parametrize("fades_at_first", [True, False])
def test_a_message_that_fades_or_reads_like_a_refusal_and_a_long_form_do_not_break_a_repeat(fades_at_first):
    fades = [fades_at_first]
    moves = [("click", "Turn down", ""), ("type", "Outcome", "No award"), ("type", "Outcome", "None awarded")]
    actions = [{"do": do, "on": on, "value": value} for do, on, value in [*moves, ("click", "Close round", "")]]
    scripts = {
        "extractor": {"goal": "other", "outcomes": ["The round is closed"]},
        "policy": [*({"actions": [action]} for action in actions), {"then": "finish"}],
        "checker": agreeing("Round closed"),
    }
    routes = {"/": lambda hit: PAGE % (BOXES, str(fades[0]).lower()), "/save": lambda hit: "ok"}
    with (
        serve(routes) as site,
        model_server(**scripts) as model,
        Agent(allowed_sites=["127.0.0.1"], **model.settings) as agent,
    ):
        assert approving(agent, start_url=site.url).status == "done"
        assert any(step.is_pinned for step in agent.memory("me").skills()[0].steps[3:])
        fades[0] = not fades_at_first
        again = approving(agent, start_url=site.url)
    assert (again.status, again.model_calls, len(site.posts())) == ("done", 0, 4), again.reason
