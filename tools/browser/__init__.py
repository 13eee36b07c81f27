"""Drives Chromium over the Chrome DevTools Protocol (CDP). This is the only package that imports browser-use.

Start with `session.BrowserSession`. Its `perform` carries out an action, waits for the page to settle, and returns the
resulting `Page`. The subpackages, from the lowest level up:

- `chromium` finds and launches the browser.
- `cdp` connects to it, and tracks its tabs and frames.
- `network` filters and monitors requests and downloads.
- `observation` waits for a page to settle and reads it.
- `interaction` carries out actions with the mouse and keyboard.
- `agents` wraps browser-use's own Agent.

The *page script* (js/, assembled by `page_script`) runs in every frame, and Python calls its *page functions* by name.
A *control* is anything on a page that can be acted on. An action's *effect* is what it caused besides changing the
page, such as requests, a dialog or a download.
"""
