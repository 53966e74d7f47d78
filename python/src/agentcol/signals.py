"""SIGTERM ends Python without `atexit`, and so without the records that the SDK still holds."""

import os
import signal
import threading
from collections.abc import Callable
from types import FrameType

from opentelemetry import _logs, trace
from opentelemetry.sdk.trace import TracerProvider

from agentcol.harmless import harmless

_FLUSH_TIMEOUT_SECONDS = 2

# Set from the first SIGTERM on.
_flushing: threading.Thread | None = None


def _flush_providers() -> None:
    for provider in (trace.get_tracer_provider(), _logs.get_logger_provider()):
        with harmless():
            if flush := getattr(provider, "force_flush", None):
                flush()


def _flush() -> None:
    """In a thread, since the SDK does not keep to a timeout and the caller may hold its lock."""
    global _flushing
    if _flushing and _flushing.is_alive():
        return
    with harmless():
        _flushing = threading.Thread(target=_flush_providers, daemon=True)
        _flushing.start()
        _flushing.join(_FLUSH_TIMEOUT_SECONDS)


class _FlushFirst:
    def __init__(self, handler: Callable[[int, FrameType | None], object] | None) -> None:
        self._handler = handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _flush()
        if self._handler:
            self._handler(number, frame)
        # A later handler that passes the signal on would not have called the default.
        elif signal.getsignal(number) is self:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)


def flush_on_sigterm() -> None:
    """Puts a flush before whatever the signal does now."""
    handler = signal.getsignal(signal.SIGTERM)
    is_main = threading.current_thread() is threading.main_thread()
    has_sdk = isinstance(trace.get_tracer_provider(), TracerProvider)
    is_left_alone = handler in (None, signal.SIG_IGN) or isinstance(handler, _FlushFirst)
    if is_main and has_sdk and not is_left_alone:
        signal.signal(signal.SIGTERM, _FlushFirst(handler if callable(handler) else None))


def flush_if_terminating() -> None:
    """A server such as uvicorn finishes its requests, and then dies of the signal."""
    if _flushing:
        _flush()
