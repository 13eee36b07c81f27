"""Workarounds that Chromium needs on particular operating systems. Blocking."""

import hashlib
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from asusual.core.settings import Settings
from asusual.core.web.browser_files import MOVED_PROFILE_PREFIX

PLATFORM: str = sys.platform
# A wrapper script that starts the snap is smaller than this, and a real browser is larger.
MAX_WRAPPER_BYTES = 2**16
# Started from an administrator's terminal, Chrome and Edge would otherwise relaunch themselves as another process.
_WINDOWS_FLAGS = ("--do-not-de-elevate", "--edge-skip-compat-layer-relaunch")
# Chromium repeats its blank-password check only if the password changed after this time, the latest possible.
_PASSWORD_CHECKED_STATE = {"os_password_blank": False, "os_password_last_changed": str(2**63 - 1)}


def platform_flags() -> tuple[str, ...]:
    return _WINDOWS_FLAGS if PLATFORM == "win32" else ()


def has_display() -> bool:
    """Returns whether a new window would be visible to the person who started this process."""
    if PLATFORM in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def may_open_window(settings: Settings) -> bool:
    """Returns whether a window may be opened to hand a run over to the user. An explicit `headless` forbids it."""
    return "headless" not in settings.model_fields_set and not settings.cdp_url and has_display()


def prevent_windows_lockout(profile: Path) -> None:
    """Marks Chromium's blank-password check as done in the profile.

    On Windows, each new profile tries to log on with a blank password, and ten such attempts lock the user's account.
    """
    if PLATFORM != "win32":
        return
    file, state = profile / "Local State", {}
    with suppress(FileNotFoundError, ValueError):  # Chromium would replace a damaged one too
        state = json.loads(file.read_text(encoding="utf-8"))
    password_state = state.get("password_manager", {})
    if password_state | _PASSWORD_CHECKED_STATE != password_state:
        profile.mkdir(mode=0o700, exist_ok=True)
        # Replace the file atomically, because it also holds the key that encrypts the cookies.
        temporary_file = file.with_suffix(".new")
        temporary_file.write_text(
            json.dumps(state | {"password_manager": password_state | _PASSWORD_CHECKED_STATE}), encoding="utf-8"
        )
        temporary_file.replace(file)


def snap_folder(program: Path) -> Path | None:
    """Returns the folder for profiles if the program is a snap, and otherwise None.

    A snap has a private /tmp, and may not write to hidden folders such as ~/.local.
    """
    name = program.name if program.resolve().name == "snap" else None
    if name is None and program.stat().st_size < MAX_WRAPPER_BYTES and b"/snap/bin/chromium" in program.read_bytes():
        name = "chromium"
    if name is None:
        return None
    folder = Path.home() / "snap" / name / "common"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def move_profile(profile: Path, folder: Path) -> None:
    """Moves a persistent profile into `folder`, and leaves a symlink in its place."""
    if not profile.is_symlink():
        moved = folder / f"{MOVED_PROFILE_PREFIX}{hashlib.sha256(bytes(profile.absolute())).hexdigest()[:16]}"
        # A copy may be left over from a user whose folder was deleted by hand.
        shutil.rmtree(moved, ignore_errors=True)
        shutil.move(profile, moved)
        profile.symlink_to(moved, target_is_directory=True)
