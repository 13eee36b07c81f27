"""structlog loggers that write through `logging`, so that a host app's own set-up decides what is shown.

structlog is slow to import and most commands log nothing, so it is imported when the first line is logged.
"""

import logging
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger
    from structlog.typing import EventDict

_ROOT_LOGGER = "asusual"
logging.getLogger(_ROOT_LOGGER).addHandler(logging.NullHandler())


def get_logger(name: str) -> "BoundLogger":
    """Returns a module's logger. Log ids and counts freely, but text from a history or a page only at debug level."""
    return cast("BoundLogger", _LazyLogger(name))


def configure_logging(level: str, *, as_json: bool) -> None:
    """Sends asusual's own logs to stderr. Only for the command, or a host that asks for it in the settings."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LazyFormatter(as_json))
    logger = logging.getLogger(_ROOT_LOGGER)
    logger.handlers = [handler]
    logger.setLevel(level.upper())
    logger.propagate = False


class _LazyLogger:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):  # such as the attributes that `inspect` and `copy` probe for
            raise AttributeError(method)
        return getattr(self._logger, method)

    @cached_property
    def _logger(self) -> Any:
        import structlog

        return structlog.wrap_logger(
            logging.getLogger(self._name),
            processors=[structlog.stdlib.filter_by_level, structlog.contextvars.merge_contextvars, _to_log_record],
            wrapper_class=structlog.stdlib.BoundLogger,
        )


class _LazyFormatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        return self._formatter.format(record)

    @cached_property
    def _formatter(self) -> logging.Formatter:
        import structlog

        return structlog.stdlib.ProcessorFormatter(
            processors=[
                _add_record_fields,
                *([_add_default_context] if self._as_json else []),
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso", utc=True),
                structlog.processors.format_exc_info,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.JSONRenderer() if self._as_json else structlog.dev.ConsoleRenderer(colors=False),
            ]
        )


def _to_log_record(_: object, __: str, event: "EventDict") -> "EventDict":
    message, exc_info = event.pop("event"), event.pop("exc_info", None)
    return {"msg": message, "exc_info": exc_info, "extra": {"asusual": event}}


def _add_record_fields(_: object, __: str, event: "EventDict") -> "EventDict":
    return {**event, **getattr(event["_record"], "asusual", {})}


def _add_default_context(_: object, __: str, event: "EventDict") -> "EventDict":
    """Gives every JSON line the same keys. Those that do not apply, such as an import's run, are null."""
    return {"run": None, "user": None, "node": None, **event}
