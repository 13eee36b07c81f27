"""Windows and Ubuntu's snap, played by a program that fails as their Chromium is said to."""

import json
import sys

import pytest

from asusual.core.settings import load_settings
from asusual.memory.forgetting import browser_data
from asusual.tools.browser.chromium import platforms
from asusual.tools.browser.chromium.launch import launch_chromium

BROWSER = """#!{python}
import json, pathlib, sys, time
profile = pathlib.Path(next(arg for arg in sys.argv if arg.startswith("--user-data-dir=")).partition("=")[2])
{fault}
profile.mkdir(exist_ok=True)
(profile / "Cookies").write_text("kept")
print("DevTools listening on ws://127.0.0.1:1/", file=sys.stderr, flush=True)
time.sleep(60)
"""
BLANK_LOGON = """file = profile / "Local State"
known = json.loads(file.read_text()).get("password_manager", {}) if file.exists() else {}
if known.get("os_password_blank", True) or int(known["os_password_last_changed"]) < 2**63 - 1:
    sys.exit("tried a blank password")"""
ELEVATED = """if not {"--do-not-de-elevate", "--edge-skip-compat-layer-relaunch"} <= set(sys.argv):
    sys.exit("started again without the administrator's rights")"""
CONFINED = """if not profile.is_relative_to(pathlib.Path.home() / "snap/chromium/common"):
    sys.exit("Permission denied")"""


def browser(path, fault):
    path.write_text(BROWSER.format(python=sys.executable, fault=fault))
    path.chmod(0o755)
    return load_settings(chromium=path)


@pytest.mark.parametrize("fault", [BLANK_LOGON, ELEVATED], ids=["account lock-out", "administrator's terminal"])
def test_on_windows_chromium_starts_without_harm(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(platforms, "PLATFORM", "win32")
    (lasting := tmp_path / "profile").mkdir()
    (lasting / "Local State").write_text('{"os_crypt": {"encrypted_key": "k"}}')
    for profile in (None, lasting):
        with launch_chromium(browser(tmp_path / "chrome", fault), profile=profile) as chromium:
            assert chromium.alive
    assert json.loads((lasting / "Local State").read_text())["os_crypt"] == {"encrypted_key": "k"}


@pytest.mark.parametrize("started_by", ["link", "script"])
def test_a_snap_gets_profiles_that_it_may_write_and_they_are_removed_as_others_are(tmp_path, monkeypatch, started_by):
    monkeypatch.setenv("HOME", str(tmp_path))
    if started_by == "link":
        browser(tmp_path / "snap-bin", CONFINED)
        (tmp_path / "bin").mkdir()
        (tmp_path / "chromium").symlink_to((tmp_path / "snap-bin").rename(tmp_path / "bin/snap"))
        settings = load_settings(chromium=tmp_path / "chromium")
    else:
        settings = browser(tmp_path / "chromium-browser", f"# exec /snap/bin/chromium\n{CONFINED}")
    user = tmp_path / ".local/share/asusual/ada"
    for profile in (None, user / "profile", user / "profile"):
        launch_chromium(settings, profile=profile).stop()
    assert (user / "profile/Cookies").read_text() == "kept"
    browser_data.clear_run_files(user)
    assert not list((tmp_path / "snap/chromium/common").iterdir()) and not list(user.iterdir())


@pytest.mark.parametrize(
    ("platform", "variable", "seen"),
    [
        ("linux", "TERM", False),
        ("linux", "DISPLAY", True),
        ("darwin", "TERM", True),
        ("win32", "SSH_CONNECTION", False),
    ],
)
def test_a_screen_is_assumed_only_at_a_desktop(monkeypatch, platform, variable, seen):
    monkeypatch.setattr(platforms, "PLATFORM", platform)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "set")
    assert platforms.has_display() is seen
