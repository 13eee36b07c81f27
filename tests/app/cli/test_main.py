import json
import subprocess
import sys

import pytest

from asusual import RunResult
from asusual.core.utils.ports import free_port

from support.command import asusual, invoke
from support.shoppers import KEEP_ONE, THRIFTY, add_history, cheapest_good, wished


def test_import_then_run_shows_evidence_steps_and_ticks(shop, tmp_path):
    history = tmp_path / "history.jsonl"
    history.write_text("\n".join(event.model_dump_json() for event in shop.history(THRIFTY)))
    invoke("import", history)
    ran = asusual("run", KEEP_ONE)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert " of your last " in ran.stderr
    assert "worked" in ran.stderr
    assert ran.stdout.count("✓") >= 4
    assert wished(shop) == [cheapest_good(shop, "Backpacks")]


def test_question_exits_3_and_resume_answers_it(agent, shop):
    add_history(agent, shop, "me")
    paused = invoke("run", "show me backpacks in my usual colour", "--json", exit_code=3)
    resumed = asusual("resume", json.loads(paused.stdout)["run_id"], "Blue", "--json")
    result = RunResult.model_validate_json(resumed.stdout)
    assert "Blue" in [constraint.value for constraint in result.constraints]
    assert resumed.returncode == (0 if result.status == "done" else 1)


def test_site_that_is_down_is_a_failed_run():
    ran = invoke("run", "show me lamps", "--start-url", f"127.0.0.1:{free_port()}", exit_code=1)
    assert "refused the connection" in ran.stdout and "Try again:" in ran.stdout
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["import", "missing.jsonl"], {}, "missing.jsonl"),
        (["run", " "], {}, "empty"),
        (["run", "lamps"], {"ASUSUAL_MAX_STEPS": "many"}, "ASUSUAL_MAX_STEPS"),
        (["demo"], {"ASUSUAL_CHROMIUM": "no-browser-here"}, "no-browser-here"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(arguments, variables, cause):
    ran = asusual(*arguments, **variables)
    assert (ran.returncode, ran.stdout, len(ran.stderr.strip().splitlines())) == (2, "", 1)
    assert cause in ran.stderr


def test_doctor_tries_each_part():
    ran = asusual("doctor", "--json")
    assert ran.returncode == 0
    assert {finding["part"] for finding in json.loads(ran.stdout)} == {"memory", "embedder", "browser", "model"}


def imported_by(code):
    listing = subprocess.run(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], capture_output=True, check=True
    )
    return set(listing.stdout.decode().split())


def test_help_imports_no_heavy_library():
    modules = imported_by("from asusual.cli import cli; cli(['--help'], standalone_mode=False)")
    assert "typer" in modules
    assert not modules & {"langgraph", "langchain_core", "chromadb", "browser_use", "numpy", "fastembed", "fastapi"}


def test_importing_leaves_the_hosts_logging_alone():
    code = "import logging, structlog\nfrom asusual import Agent\nAgent().close()\n"
    assert "asusual" in imported_by(code + "assert not logging.getLogger().handlers and not structlog.is_configured()")
