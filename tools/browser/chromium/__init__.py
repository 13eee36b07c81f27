"""Finds and launches Chromium. `launch` starts it under `supervisor`, which ends it when this process ends."""
