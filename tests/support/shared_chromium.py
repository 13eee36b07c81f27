"""Gives a browser session a context in a running Chromium, which takes half the CPU time of a new Chromium."""

import asyncio
import threading

from asusual.core.settings import Settings
from asusual.tools.browser.cdp.connection import _launch_or_attach
from asusual.tools.browser.chromium.launch import launch_chromium


class SharedChromium:
    def __init__(self, flags):
        self._settings = Settings(chromium_args=flags, headless=True)
        self._running = {}
        self._lock = threading.Lock()

    async def launch_or_attach(self, settings, profile, flags):
        """Replaces the function of that name. A session that needs other options still launches its own Chromium."""
        options = ("chromium", "chromium_args", "headless", "cdp_url")
        if profile or flags or any(getattr(settings, name) != getattr(self._settings, name) for name in options):
            return await _launch_or_attach(settings, profile, flags)
        # Each session intercepts all of its Chromium's page loads. A test may block its own event loop while an agent
        # runs, so sessions on that loop get a second Chromium.
        is_test_loop = threading.current_thread() is threading.main_thread()
        cdp_url = await asyncio.to_thread(self._cdp_url, is_test_loop)
        chromium, client = await _launch_or_attach(settings.model_copy(update={"cdp_url": cdp_url}), None, [])
        _open_windows_full_screen(client)
        return chromium, client

    def stop(self):
        with self._lock:
            while self._running:
                self._running.popitem()[1].stop()

    def _cdp_url(self, key):
        with self._lock:
            if key not in self._running:
                self._running[key] = launch_chromium(self._settings)
            return self._running[key].cdp_url


def _open_windows_full_screen(client):
    """A launched Chromium's window has no toolbar, which is costly to draw. This does the same for a context's."""
    send = client.send_raw

    async def send_raw(method, params=None, session_id=None):
        if method == "Target.createTarget":
            params = params | {"newWindow": True, "windowState": "fullscreen"}
        return await send(method, params, session_id)

    client.send_raw = send_raw
