"""What Chromium needs on one system and not on others. Blocking."""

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
MAX_WRAPPER_BYTES = 2**16  # bytes; a script that starts the snap is short, and a browser is not
# From an administrator's terminal, Chrome and Edge would start a second copy of themselves and end the one we hold.
_WINDOWS_FLAGS = ("--do-not-de-elevate", "--edge-skip-compat-layer-relaunch")
# Chromium asks again only if the account's password has changed since this time, which is the largest it can hold.
_PASSWORD_CHECKED_STATE = {"os_password_blank": False, "os_password_last_changed": str(2**63 - 1)}


def platform_flags() -> tuple[str, ...]:
    return _WINDOWS_FLAGS if PLATFORM == "win32" else ()


def has_display() -> bool:
    """Whether a window that we open would be in front of whoever started us."""
    if PLATFORM in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def may_open_window(settings: Settings) -> bool:
    """For a hand-over. Whoever has set `headless` themselves, as on a server, gets none."""
    return "headless" not in settings.model_fields_set and not settings.cdp_url and has_display()


def prevent_windows_lockout(profile: Path) -> None:
    """On Windows a new profile tries to log on with a blank password, and ten such tries lock the user's account."""
    if PLATFORM != "win32":
        return
    file, state = profile / "Local State", {}
    with suppress(FileNotFoundError, ValueError):  # Chromium would replace a damaged one too
        state = json.loads(file.read_text(encoding="utf-8"))
    known = state.get("password_manager", {})
    if known | _PASSWORD_CHECKED_STATE != known:
        profile.mkdir(mode=0o700, exist_ok=True)
        draft = file.with_suffix(".new")  # the file also holds the key to the cookies
        draft.write_text(json.dumps(state | {"password_manager": known | _PASSWORD_CHECKED_STATE}), encoding="utf-8")
        draft.replace(file)


def snap_folder(program: Path) -> Path | None:
    """Where a snap's profiles go: it has a /tmp of its own, and may not write in hidden folders such as ~/.local."""
    name = program.name if program.resolve().name == "snap" else None
    if name is None and program.stat().st_size < MAX_WRAPPER_BYTES and b"/snap/bin/chromium" in program.read_bytes():
        name = "chromium"
    if name is None:
        return None
    folder = Path.home() / "snap" / name / "common"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def move_profile(profile: Path, folder: Path) -> None:
    """Keeps a lasting profile in that folder, and leaves a link in its place."""
    if not profile.is_symlink():
        moved = folder / f"{MOVED_PROFILE_PREFIX}{hashlib.sha256(bytes(profile.absolute())).hexdigest()[:16]}"
        shutil.rmtree(moved, ignore_errors=True)  # of a user whose folder was deleted by hand
        shutil.move(profile, moved)
        profile.symlink_to(moved, target_is_directory=True)
