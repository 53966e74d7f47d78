"""Content that waits in memory until it is known whether its run goes wrong."""

import threading
from collections import deque
from typing import ClassVar

from agentcol.carrier import ActionContent
from agentcol.harmless import warn_once

# In characters. Past either, the oldest content goes.
MAX_OF_RUN = 1024 * 1024
MAX_OF_PROCESS = 32 * MAX_OF_RUN
# What a piece costs besides its text. It also bounds the spans that are sent at once.
_PIECE_COST = 1024
# Both places, so that it passes any `max` of the collector that allows content at all.
_MODE = "SPAN_AND_EVENT"

_lock = threading.RLock()


def _size_of(piece: ActionContent) -> int:
    return _PIECE_COST + sum(map(len, piece.texts.values()))


class HeldContent:
    # The runs that hold anything, oldest first. Later ones push out one that was abandoned.
    _holders: ClassVar[dict["HeldContent", None]] = {}
    _size_of_all: ClassVar[int] = 0

    def __init__(self, outer: "HeldContent | None") -> None:
        """`outer` is that of the run in which this one started."""
        # A task that a run has left behind keeps its context, and may serve any number of runs.
        self._outer: HeldContent | None = outer if outer and not outer._has_ended else None
        self._pieces: deque[ActionContent] = deque()
        self._size = 0
        self._has_dropped = False
        self._has_ended: bool = False
        self._trigger: str | None = None

    def add(self, piece: ActionContent) -> None:
        with _lock:
            if self._trigger is None:
                self._hold(piece)
                return
        piece.send(_MODE, self._trigger)

    def release(self, trigger: str) -> None:
        """Sends what is held, and from now on all that is added."""
        # The outer run counts this one's escalations and blocked steps as its own, but it may
        # recover from an error.
        if self._outer and trigger != "error":
            self._outer.release(trigger)
        with _lock:
            self._trigger = self._trigger or trigger
            pieces = self._take_all()
        if self._has_dropped:
            warn_once("capture_on_failure had no room for all of a run, and left out the oldest.")
        for piece in pieces:
            piece.send(_MODE, self._trigger)

    def end(self, has_failed: bool) -> None:
        """The content of a good run is forgotten, unless the run around it can still fail."""
        if has_failed:
            self.release("error")
        with _lock:
            self._has_ended = True
            for piece in self._take_all():
                self._hold(piece)

    def _hold(self, piece: ActionContent) -> None:
        if self._has_ended:
            if self._outer:
                self._outer.add(piece)
            return
        self._pieces.append(piece)
        self._resize(_size_of(piece))
        while self._size > MAX_OF_RUN:
            self._drop_oldest()
        while HeldContent._size_of_all > MAX_OF_PROCESS:
            next(iter(self._holders))._drop_oldest()

    def _drop_oldest(self) -> None:
        self._has_dropped = True
        self._resize(-_size_of(self._pieces.popleft()))

    def _take_all(self) -> deque[ActionContent]:
        pieces, self._pieces = self._pieces, deque()
        self._resize(-self._size)
        return pieces

    def _resize(self, change: int) -> None:
        self._size += change
        HeldContent._size_of_all += change
        if self._size:
            self._holders[self] = None
        else:
            self._holders.pop(self, None)
