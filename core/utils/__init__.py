"""Process-level helpers: logging, the background event loop, lazy imports and telemetry opt-outs."""
