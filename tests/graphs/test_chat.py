"""The graph as a node of a chat app."""

import subprocess
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from asusual import InputError, build_graph
from asusual.core.runs.replies import parse_yes_no

from support.model_server import Failure, model_server
from support.ordering import ORDER, checkout_site, worker
from support.paths import TESTS
from support.scripted_roles import ROLES
from support.shoppers import add_history

THREAD = {"configurable": {"thread_id": "1"}}


class Chat(MessagesState):
    user: str
    start_url: str
    result: dict


def host_of(graph, checkpointer=None):
    return StateGraph(Chat).add_node("browse", graph).add_edge(START, "browse").compile(checkpointer)


def test_a_follow_up_keeps_its_context_or_is_declined(agent, shop):
    add_history(agent, shop)
    add_history(agent, shop, "sam")
    host = host_of(build_graph())

    def say(text, earlier, user="alex", **more):
        return host.invoke({"messages": [*earlier, ("user", text)], "user": user, **more})

    def declines(*arguments, **more):
        result = say("open the second one", *arguments, **more)["result"]
        return (result["status"], result["steps"]) == ("failed", [])

    listed = say("show me kettles", [])
    thanked = say("thanks", listed["messages"])["messages"]
    opened = say("open the second one", thanked)["result"]
    assert opened["status"] == "done" and "kettle" in opened["final_url"]

    as_text = [(message.type, message.text) for message in listed["messages"]]
    assert say("open the second one", as_text, result=listed["result"])["result"]["final_url"] == opened["final_url"]

    assert declines([])
    assert say("the cheaper one", [])["result"]["steps"] == []
    assert "No question" in say("yes please", thanked)["result"]["reason"]
    assert declines(as_text)
    assert declines(thanked, "sam")
    assert declines([*thanked, ("user", "name two good novels"), ("ai", "Emma and Ulysses.")], result=listed["result"])
    agent.memory("alex").forget(matching="kettle")
    assert declines(thanked)


@pytest.mark.parametrize("is_nested", [True, False])
def test_a_pause_adds_a_message_and_only_plain_agreement_pays(is_nested):
    saver = InMemorySaver()
    graph = host_of(build_graph(**ROLES), saver) if is_nested else build_graph(checkpointer=saver, **ROLES)
    with checkout_site() as site:
        state = graph.invoke({"messages": [("user", ORDER)], "start_url": site.url}, THREAD)
        question = state["__interrupt__"][0].value["questions"][0]["text"]
        assert [(each.type, each.text) for each in state["messages"]] == [("human", ORDER), ("ai", question)]

        for doubt in ("yes but cheaper", "not sure"):
            state = graph.invoke(Command(resume=doubt), THREAD)
            assert state["messages"][-2].text == doubt
            assert state["__interrupt__"][0].value["reason"] == state["messages"][-1].text
            assert question in state["messages"][-1].text and site.posts() == []

        state = graph.invoke(Command(resume="Yes please!"), THREAD)
        assert (state["result"]["status"], len(site.posts())) == ("done", 1)
    assert [each.type for each in graph.get_state(THREAD).values["messages"]] == ["human", "ai"] * 4


async def test_the_question_is_in_the_hosts_message_stream():
    host = host_of(build_graph(**ROLES), InMemorySaver())
    with checkout_site() as site:
        given = {"messages": [("user", ORDER)], "start_url": site.url}
        [said] = [message.text async for message, _ in host.astream(given, THREAD, stream_mode="messages")]
        assert "Place order" in said
        assert (await host.ainvoke(Command(resume="no thanks"), THREAD))["result"]["status"] == "failed"


@pytest.mark.parametrize(
    ("meaning", "replies"),
    [
        (True, ["sure", "yes please", "OK, go ahead.", "Sure, thanks!", "oui"]),
        (False, ["no", "No thanks.", "please stop"]),
        (None, ["not sure", "sure?", "yes but cheaper", "yes if it's under $10", "ok, stop", "please", "hmm ok", ""]),
    ],
)
def test_with_no_model_every_word_has_to_say_the_same(meaning, replies):
    assert {reply: parse_yes_no(reply) for reply in replies} == dict.fromkeys(replies, meaning)


def test_a_model_reads_other_words_and_a_reservation_never_approves():
    script = [
        {"reservation": "if it comes by Friday", "answer": "yes"},
        {"reservation": None, "answer": "unclear"},
        Failure(401),
        {"reservation": None, "answer": "yes"},
    ]
    with (
        model_server(Agreement=script) as model,
        checkout_site() as site,
        worker("embedded", checker_model="none", **model.settings) as agent,
    ):
        run_id = agent.run(ORDER, start_url=site.url).run_id
        for reply in ("fine if it comes by Friday", "whatever", "why not", "sounds good?"):
            with pytest.raises(InputError, match="yes or a no"):
                agent.resume(run_id, reply)
        assert site.posts() == []
        assert agent.resume(run_id, "sounds good to me").status == "done"
    assert len(site.posts()) == 1
    assert len(model.asked("Agreement")) == 4 and "Place order" not in model.asked("Agreement")[-1].user


def test_a_program_that_leaves_with_a_paused_run_exits_quietly():
    program = f"""
import sys
sys.path.append({str(TESTS)!r})
from asusual import build_graph
assert build_graph(**{ROLES!r}).invoke({{"request": {ORDER!r}, "start_url": sys.argv[1]}})["__interrupt__"]
"""
    with checkout_site() as site:
        ran = subprocess.run([sys.executable, "-c", program, site.url], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
