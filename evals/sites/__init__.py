"""The bundled web apps that the evals and the demo run on, all served on loopback.

- `launchers/` has one script for each app. uv runs it in an environment of its own, where it installs, seeds and
  serves the app. `launchers/common.py` is their shared start-up code.
- `app_server` starts, resets and stops a launcher. `webarena_server` serves WebArena-Infinity's apps instead.
- `histories/` has made-up users' browsing histories on these apps, and `*tasks.jsonl` has the suites' tasks.

Beside its own pages, an app may answer `GET /__state` (what has been done in it), `GET /__data` (what it was seeded
with) and `POST /__reset`.
"""
