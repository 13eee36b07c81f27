"""structlog loggers that write through `logging`, so that a host app's own set-up decides what is shown."""

import logging
import sys

import structlog

_ROOT_LOGGER = "asusual"
logging.getLogger(_ROOT_LOGGER).addHandler(logging.NullHandler())


def get_logger(name: str) -> structlog.stdlib.BoundLogger:
    """Log ids and counts freely; anything from a history or a page only at debug level."""
    logger: structlog.stdlib.BoundLogger = structlog.wrap_logger(
        logging.getLogger(name),
        processors=[structlog.stdlib.filter_by_level, structlog.contextvars.merge_contextvars, _to_log_record],
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    return logger


def _to_log_record(_: object, __: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
    message, exc_info = event.pop("event"), event.pop("exc_info", None)
    return {"msg": message, "exc_info": exc_info, "extra": {"asusual": event}}


def _add_record_fields(_: object, __: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
    return {**event, **getattr(event["_record"], "asusual", {})}


def _add_default_context(_: object, __: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
    """Null where there is none, as for the run of an import."""
    return {"run": None, "user": None, "node": None, **event}


def configure_logging(level: str, *, as_json: bool) -> None:
    """Sends asusual's own logs to stderr. Only for the command, or a host that asks for it in the settings."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                _add_record_fields,
                *([_add_default_context] if as_json else []),
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso", utc=True),
                structlog.processors.format_exc_info,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.JSONRenderer() if as_json else structlog.dev.ConsoleRenderer(colors=False),
            ]
        )
    )
    logger = logging.getLogger(_ROOT_LOGGER)
    logger.handlers = [handler]
    logger.setLevel(level.upper())
    logger.propagate = False
