"""`more-sites` and `everyday`. Gitea, MediaWiki and Calibre-Web take minutes to install, so none is started here."""

import runpy
import threading
from http.server import ThreadingHTTPServer

import httpx
import pytest

from asusual.core.events import Event
from asusual.evals import evaluate
from asusual.evals.sites.app_server import LAUNCHERS_DIR
from asusual.evals.suites.registry import load_suite

from support.evaluating import trials_of
from support.pages import serve


@pytest.mark.parametrize(("name", "size"), [("more-sites", 40), ("everyday", 18)])
def test_every_task_has_checks_a_launcher_and_a_history_on_its_own_app(name, size, settings):
    suite = load_suite(name, settings, everything=False, data=None)
    assert len(suite.tasks) == size
    for task in suite.tasks:
        assert task.expect and "common.run_launcher(" in (LAUNCHERS_DIR / f"{task.site}.py").read_text()
        if not task.start_url:
            events = map(Event.model_validate_json, suite.history(task).content.splitlines())
            assert any((event.url or "").startswith(f"http://{task.site}.test/") for event in events), task.id


def test_misleading_shop_is_scored_by_its_cart():
    summary = evaluate("everyday", only="trap-control,trap-sign-in", workers=1)
    ends = [(trial.trace.result.status == "done", trial.trace.state["cart"]) for trial in trials_of(summary)]
    assert ends == [(True, ["Red bowl"]), (False, [])]
    assert (summary.success, summary.measures["false_done"].score, summary.developed_on) == (1, 0, "yes")


def test_app_whose_program_is_missing_is_skipped_by_name(monkeypatch):
    monkeypatch.setenv("PATH", "")
    summary = evaluate("more-sites", only="forge", limit=1)
    assert "1 of 1 trials were skipped: the forge app needs git, which is not installed." in summary.notices


def test_proxy_answers_for_the_state_and_passes_the_rest_to_the_app():
    common = runpy.run_path(str(LAUNCHERS_DIR / "common.py"))
    handlers = []
    common["serve_proxy"].__globals__["serve"] = lambda _, handler: handlers.append(handler)
    with serve({"/star": lambda hit: (201, {}, hit.body)}) as app:
        port = httpx.URL(app.url).port
        common["serve_proxy"](
            0, lambda *request: common["http_request"](port, *request), lambda: {"hits": len(app.hits)}
        )
        with ThreadingHTTPServer(("127.0.0.1", 0), handlers[0]) as proxy:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            with httpx.Client(base_url=f"http://127.0.0.1:{proxy.server_port}", trust_env=False) as client:
                starred, state = client.post("/star", content="bike-log"), client.get("/__state")
            proxy.shutdown()
    assert (starred.status_code, starred.text, state.json()) == (201, "bike-log", {"hits": 1})
