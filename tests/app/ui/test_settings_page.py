import json
import sys

import pytest

from asusual import Agent, SettingsError
from asusual.core.settings import write_saved_settings
from asusual.memory.importers import browser_profiles

from support.accessibility import evaluate
from support.command import asusual
from support.history_files import chrome
from support.model_server import Failure, model_server

KEY = "sk-typed-on-the-page"


def only_with(key):
    def answer(asked):
        is_right = key in json.dumps(dict(asked.hit.headers))
        return {"ready": True} if is_right else Failure(401, "Incorrect API key provided: sk-mistyped.")

    return answer


async def test_model_is_tried_before_it_is_kept_and_lasts_until_it_is_disconnected(agent, home, serve_page, ui):
    keyboard = ui.keyboard
    with model_server(Ready=only_with(KEY)) as server:
        await ui.go(serve_page(agent))
        await ui.until("What shall I do")
        await keyboard.use("Connect one")
        assert "Not working" not in await ui.until("None is connected")
        for field, text in (("Address", server.url), ("Model’s name", "small-1"), ("Key", "sk-mistyped")):
            await keyboard.tab_to(field)
            await keyboard.type(text)
        await keyboard.press("Enter")
        refused = await ui.until("Nothing was saved")
        assert "refused the key" in refused and "sk-mistyped" not in refused
        assert agent.settings.model is None and not (home / "settings.json").exists()
        await ui.check_accessibility()

        await keyboard.tab_to("Key")
        await keyboard.type(KEY)
        await keyboard.press("Enter")
        await ui.until("It answers")
        assert KEY not in await evaluate(ui.browser, "document.body.outerHTML + connect.key.value")
        assert sys.platform == "win32" or (home / "settings.json").stat().st_mode & 0o777 == 0o600
        await ui.check_accessibility()

        agent.resolve("write to the seller", "alex")
        assert server.asked("extractor")
        findings = json.loads(asusual("doctor", "--json").stdout)
        assert findings[-1] == {"part": "model", "ok": True, "detail": "it answers"}

    await keyboard.use("Disconnect and delete the key")
    await ui.until("None is connected")
    assert agent.settings.model is None and KEY not in (home / "settings.json").read_text()


async def test_run_settings_are_saved_and_the_environment_wins(home, monkeypatch, serve_page, ui):
    with model_server(Ready=Failure(404, "No such model.")) as server:
        for name, value in {**server.env, "ASUSUAL_MAX_SECONDS": "90"}.items():
            monkeypatch.setenv(name, value)
        with Agent() as agent:
            await ui.go(f"{serve_page(agent)}#/settings")
            shown = await ui.until("Not working")
            assert "The environment chooses the model" in shown and "ASUSUAL_MAX_SECONDS" in shown
            assert "Try it and connect" not in shown
            await ui.work("type", "Most steps", "7")
            await ui.work("uncheck", "Replay the skills")
            await ui.work("select", "When a run may look", "Never")
            await ui.work("type", "The only sites", "shop.example, sh*p")
            await ui.do("click", "Save")
            await ui.until("is not a host")
            await ui.work("type", "The only sites", "shop.example, 127.0.0.1")
            await ui.do("click", "Save")
            await ui.until("Saved.")
            await ui.check_accessibility()
            await ui.do("click", "Check again")
            await ui.until("Not working")
            assert len(server.requests) == 2
            with Agent() as restarted:
                for settings in (agent.settings, restarted.settings):
                    assert (settings.max_steps, settings.use_skills, settings.access) == (7, False, "none")
                    assert (settings.max_seconds, settings.learn_from_runs) == (90, True)
                    assert settings.allowed_sites == ["shop.example", "127.0.0.1"]
            await ui.go(f"{serve_page(agent)}#/settings")
            await ui.until("Not working")
            await ui.work("type", "The only sites", "", submit=True)
            await ui.until("Saved.")
            assert agent.settings.allowed_sites is None


ONE, OTHER = "https://one.example/v1", "https://other.example/v1"


@pytest.mark.parametrize(
    ("saved", "environment", "used"),
    [
        ((ONE, "saved"), {}, ("small-1", ONE, "saved")),
        ((None, "saved"), {"OPENAI_API_KEY": "env"}, ("small-1", None, "env")),
        ((ONE, None), {"OPENAI_API_KEY": "env"}, ("small-1", ONE, None)),
        ((ONE, "saved"), {"OPENAI_BASE_URL": OTHER}, (None, OTHER, None)),
        ((ONE, "saved"), {"ASUSUAL_MODEL": "big-2"}, ("big-2", None, None)),
        ((ONE, "saved"), {"ASUSUAL_POLICY_MODEL": "big-2"}, (None, None, None)),
    ],
)
def test_key_goes_only_to_the_server_that_it_was_given_with(home, monkeypatch, saved, environment, used):
    write_saved_settings(home, {"model": "small-1", "openai_base_url": saved[0], "openai_api_key": saved[1]})
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with Agent() as agent:
        key = agent.settings.openai_api_key
        assert (agent.settings.model, agent.settings.openai_base_url, key and key.get_secret_value()) == used


@pytest.mark.parametrize("content", ["{", "3", '{"max_steps": 0}'])
def test_damaged_settings_file_is_named(home, content):
    home.mkdir()
    (home / "settings.json").write_text(content)
    with pytest.raises(SettingsError, match=r"settings\.json"):
        Agent()


async def test_users_are_added_and_switched_and_outlast_the_server(agent, serve_page, ui):
    agent.memory("alex").add_habit("size", "XXL")
    agent.memory("sam@home.example").add_habit("size", "S")
    await ui.go(serve_page(agent))
    await ui.until("XXL")
    await ui.keyboard.use("Switch or add a user")
    assert "sam-home-example" in await ui.until("Add a user")
    await ui.work("type", "new user’s name", "ALEX", submit=True)
    await ui.until("There is already a user “alex”")
    await ui.check_accessibility()
    await ui.work("type", "new user’s name", "Zoë B.", submit=True)
    shown = await ui.until("First, show it")
    assert "User: Zoë B." in shown and "XXL" not in shown

    await ui.go(f"{serve_page(agent, 'me')}#/users")
    assert "Zoë B." in await ui.until("Add a user")
    await ui.keyboard.use("Switch to alex")
    assert "User: alex" in await ui.until("XXL")

    assert agent.memory("Zoë B.").forget(everything=True).runs == 0
    await ui.keyboard.use("Switch or add a user")
    assert "Zoë B." not in await ui.until("Add a user")


async def test_first_screen_imports_a_browser_of_this_computer_in_one_click(
    agent, tmp_path, monkeypatch, serve_page, ui
):
    monkeypatch.setattr(browser_profiles, "_system", lambda: "linux")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    history = tmp_path / "vivaldi" / "Default" / "History"
    chrome(history, ["https://lamps.example/1", "https://lamps.example/2"]).close()
    await ui.go(serve_page(agent))
    await ui.until("Found on this computer")
    await ui.check_accessibility()
    await ui.keyboard.use("Import its history: Vivaldi")
    await ui.until("See what it learned")
    assert agent.memory("alex").sites() == {"lamps.example": 2} and history.exists()
