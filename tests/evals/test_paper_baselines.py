"""AdaptArena's two methods, and the extractor that the baselines share, with a scripted model at the wire."""

import json

import pytest

from asusual import Agent, ModelError
from asusual.evals import baselines, evaluate
from asusual.evals.baselines import reconstructed_profile
from asusual.evals.harness import screenshots
from asusual.tools.images import to_small_jpeg

from support.dual_encoder import KINDS, page, write_dual_encoder
from support.evaluating import trials_of, write_tasks
from support.model_server import model_server
from support.pictures import opened

# One trail a day. The titles say nothing, so only the pictures tell the pages apart.
TRAILS = [("article", "gallery"), ("article", "map", "gallery"), ("gallery", "article"), ("map", "article")]
VISITS = [
    {
        "time": f"2026-01-0{day}T10:0{step}Z",
        "action": "visit",
        "url": f"https://town.example/{day}/{step}",
        "title": "Town",
        "screenshot": page(kind, f"{day}/{step}"),
    }
    for day, kinds in enumerate(TRAILS, 1)
    for step, kind in enumerate(kinds)
]
SORT = {"kind": "sort", "key": "sort", "value": "Newest"}
LISTING = {"goal": "list", "preferences": [SORT]}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_dual_encoder(tmp_path_factory.mktemp("clip"), {kind: page(kind, "example") for kind in KINDS})


@pytest.fixture
def run(tmp_path):
    """Resolves the requests under a condition, and gives the summary and the model's server."""

    def resolve(condition, *requests, history=VISITS, task=None, scripts=None, **settings):
        (tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, history)))
        common = {"history": "history.jsonl", "expect": {}, "gold": {"stated": [{"constraint": SORT}]}} | (task or {})
        tasks = [{"id": f"t{n}", "request": text} | common for n, text in enumerate(requests)]
        with model_server(**{"PlainExtraction": LISTING} | (scripts or {})) as server:
            given = {"resolve_only": "node" not in settings, "ingest_model": "none", **server.settings, **settings}
            summary = evaluate(write_tasks(tmp_path / "tasks.jsonl", *tasks), conditions=condition, **given)
        return summary, server

    return resolve


def pictures_in(asked):
    content = asked.body["messages"][-1]["content"]
    return [] if isinstance(content, str) else [part["image_url"]["url"].partition(",")[2] for part in content[1:]]


def test_clip_finds_two_trails_by_their_screenshots_and_the_extractor_sees_their_prefixes(run, clip):
    summary, server = run("adaptive-agent", "show me the map", clip=clip, keep_screenshots=True)
    (asked,) = server.asked("PlainExtraction")
    shown = [visit for visit in VISITS if visit["url"].removeprefix("https://town.example") in asked.user]
    assert [visit["url"][-3:] for visit in shown] == ["2/0", "2/1", "4/0"]
    assert sorted(pictures_in(asked)) == sorted(to_small_jpeg(visit["screenshot"]) for visit in shown)
    assert "[screenshot 3]" in asked.user and not any("adaptive-agent" in notice for notice in summary.notices)


def test_results_say_what_stood_in_for_clip_or_for_screenshots(run, clip):
    summary, server = run("adaptive-agent", "show me the map", keep_screenshots=True)
    assert pictures_in(server.requests[0]) and any("no CLIP model is set" in each for each in summary.notices)
    summary, server = run("adaptive-agent", "show me the map", clip=clip)
    assert not pictures_in(server.requests[0]) and any("found no screenshots" in each for each in summary.notices)
    shown_at = {"gold": {"preferences": [{"constraint": SORT, "evidence": [VISITS[0]["time"]]}]}}
    summary, _ = run("adaptive-agent", "show me the map", node="retriever", task=shown_at)
    assert any("found no screenshots" in each for each in summary.notices)


def test_clip_that_cannot_be_loaded_ends_the_eval(run, tmp_path):
    with pytest.raises(ModelError, match=r"CLIP model .* cannot be loaded .* onnx/text_model\.onnx"):
        run("adaptive-agent", "show me the map", clip=str(tmp_path))


@pytest.mark.parametrize("vision", [False, True])
def test_outside_the_condition_screenshots_are_sent_only_with_vision(vision, monkeypatch):
    with model_server(PlainExtraction=LISTING) as server:
        for name, value in {**server.settings, "vision": vision}.items():
            monkeypatch.setenv(name.upper() if name.startswith("openai") else f"ASUSUAL_{name.upper()}", str(value))
        roles = {"retriever": baselines.TrailPrefixes(), "extractor": baselines.PlainExtractor()}
        with Agent(keep_screenshots=True, ingest_model="none", **roles) as agent:
            agent.memory().add(VISITS)
            agent.resolve("show me the town")
    (asked,) = server.asked("PlainExtraction")
    assert bool(pictures_in(asked)) is ("[screenshot 1]" in asked.user) is vision


def test_a_bundled_app_is_rendered_when_needed_and_then_comes_from_the_cache(run, tmp_path, monkeypatch):
    monkeypatch.setattr(screenshots, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    history = [
        {"time": f"2026-01-0{day}T10:00Z", "action": "visit", "url": f"{{base}}/search/?q={word}", "title": word}
        for day, word in enumerate(("kettle", "jacket"), 1)
    ]
    _, server = run("adaptive-agent", "show me kettles", history=history, task={"site": "shop"})
    kettles, jackets = rendered = pictures_in(server.requests[0])
    assert kettles != jackets and len(opened(kettles).getcolors(2**24)) > 1000
    no_browser = {"history": history, "task": {"site": "shop"}, "chromium": tmp_path / "none"}
    _, server = run("adaptive-agent", "show me kettles", **no_browser)
    assert pictures_in(server.requests[0]) == rendered
    monkeypatch.setattr(screenshots, "user_cache_path", lambda *_, **__: tmp_path / "empty")
    summary, _ = run("adaptive-agent", "show me kettles", **no_browser)
    assert summary.success == 1 and any("could not be rendered" in each for each in summary.notices)


def test_a_profile_is_written_once_from_every_trail_and_is_all_that_the_extractor_gets(run, monkeypatch):
    monkeypatch.setattr(reconstructed_profile, "MAX_CHUNK_CHARS", 150)

    def profile(asked):
        return {"entries": [{"site": "town.example", "preference": f"Read up to {asked.user.split()[-1]}"}]}

    summary, server = run("reconstructed-profile", "show me news", "show me more", scripts={"UserProfile": profile})
    first, second = (asked.user for asked in server.asked("UserProfile"))
    assert all(visit["url"][-4:] in first + second for visit in VISITS)
    assert "The profile so far:\ntown.example: Read up to /2/2" in second
    for asked in server.asked("PlainExtraction"):
        assert "Read up to /4/1" in asked.user and "Past browsing" not in asked.user
    assert (summary.success, len(server.asked("PlainExtraction"))) == (1, 2)


def test_plain_extractor_can_name_a_page_keep_a_habit_soft_and_ask(run):
    wishes = [SORT | {"basis": "unspoken"}, {"kind": "episode", "key": "page", "value": "e1"}]
    scripts = {"PlainExtraction": [{"goal": "revisit", "preferences": wishes}, {"goal": "list", "ask": "Which size?"}]}
    summary, _ = run("top-k+plain-extractor", "that page", "my size", history=VISITS[:1], scripts=scripts, workers=1)
    named, asking = (trial.trace.resolution for trial in trials_of(summary))
    assert [(each.value, each.hard) for each in named.constraints] == [("Newest", False), (VISITS[0]["url"], True)]
    assert [each.text for each in asking.questions] == ["Which size?"]


def test_top_k_also_runs_the_searches_that_the_extractor_asks_for(run):
    titles = [*(f"Kettle number {n}" for n in range(12)), "Dentist in Leeds"]
    history = [VISITS[0] | {"time": f"2026-01-{n:02}T10:00Z", "title": text} for n, text in enumerate(titles, 1)]
    readings = [{"goal": "list", "search": [{"text": "dentist"}]}, {"goal": "list"}]
    _, server = run("top-k", "show me kettles", history=history, scripts={"ExtractorReply": readings})
    assert ["Dentist in Leeds" in asked.user for asked in server.asked("ExtractorReply")] == [False, True]


def test_a_baseline_keeps_its_memory_between_requests_under_an_ablation(run):
    scripts = {"UserProfile": {"entries": [{"site": "town.example", "preference": "Reads the news"}]}}
    summary, server = run("reconstructed-profile+no-skills", "show me news", "show me more", scripts=scripts)
    assert (summary.success, len(server.asked("UserProfile"))) == (1, 1)
