"""Telemetry must never fail the agent, and ADK ends a run when a plugin raises."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("agentcol")
_reported: set[type[Exception]] = set()


@contextmanager
def harmless() -> Iterator[None]:
    """Swallows errors. Each type is logged once, without its message, which may hold content."""
    try:
        yield
    except Exception as error:
        if type(error) not in _reported:
            _reported.add(type(error))
            logger.warning("Some telemetry was not recorded: %s", type(error).__name__)
        logger.debug("Telemetry failure", exc_info=True)
