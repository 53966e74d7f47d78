"""Telemetry must never fail the agent, and ADK ends a run when a plugin raises."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("agentcol")
_MAX_WARNINGS = 20
_warned: set[str] = set()


def warn_once(message: str) -> None:
    """So that a fault on a hot path cannot flood the application's logs."""
    if message not in _warned and len(_warned) < _MAX_WARNINGS:
        _warned.add(message)
        logger.warning(message)


@contextmanager
def harmless() -> Iterator[None]:
    """Swallows errors. Each type is logged once, without its message, which may hold content."""
    try:
        yield
    except Exception as error:
        warn_once(f"Some telemetry was not recorded: {type(error).__name__}")
        logger.debug("Telemetry failure", exc_info=True)
