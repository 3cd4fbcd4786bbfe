"""Simulated time. Invocations are greenlets that take turns in a fixed order, so a run can be repeated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any

from greenlet import getcurrent, greenlet

from daybreak.engine.ports import In, Out, one_by_one, outcome_of


class Crash(BaseException):
    """The process is gone. It is not an Exception, so no handler in the engine sees it."""


@dataclass(slots=True)
class Process:
    ends: float = inf
    skew: float = 0
    chain: int = 0
    """How many invocations led to this one."""
    dead: bool = False


class World:
    """Also the Clock port."""

    def __init__(self, start: float) -> None:
        self.time = float(start)
        self.process = self._outside = Process()
        self.on_advance: Callable[[float], None] | None = None
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()
        self._hub = getcurrent()

    def now(self) -> float:
        return self.time + self.process.skew

    def monotonic(self) -> float:
        return self.time

    def sleep(self, seconds: float) -> None:
        if self.process is self._outside:
            self.run_until(self.time + seconds)
        else:
            self.at(min(self.time + seconds, self.process.ends), getcurrent().switch)
            self._wait()

    def each(self, function: Callable[[In], Out], items: Sequence[In]) -> list[Out | Exception]:
        """The Each port: the items interleave wherever they wait, as threads would."""
        if self.process is self._outside or len(items) < 2:
            return one_by_one(function, items)
        outcomes: list[Any] = [None] * len(items)
        parent, left = getcurrent(), len(items)

        def run(position: int) -> None:
            nonlocal left
            try:
                self.check_alive()
                outcomes[position] = outcome_of(function, items[position])
            finally:
                if not (left := left - 1):
                    self.at(self.time, parent.switch)

        for position in range(len(items)):
            self.spawn(self.time, partial(run, position), self.process)
        self._wait()
        return outcomes

    def check_alive(self) -> None:
        if self.process.dead or self.time >= self.process.ends:
            self.crash()

    def crash(self) -> None:
        self.process.dead = True
        raise Crash

    def at(self, time: float, action: Callable[[], object]) -> None:
        heappush(self._agenda, (max(time, self.time), next(self._order), action))

    def spawn(self, time: float, action: Callable[[], object], process: Process) -> None:
        def run() -> None:
            self.process = process
            try:
                action()
            except Crash:
                process.dead = True

        self.at(time, greenlet(run, self._hub).switch)

    def run_until(self, time: float) -> None:
        while self._agenda and self._agenda[0][0] <= time:
            moment, _, action = heappop(self._agenda)
            self._advance(moment)
            try:
                action()
            finally:
                self.process = self._outside
        self._advance(time)

    @property
    def next_event(self) -> float | None:
        return self._agenda[0][0] if self._agenda else None

    def _advance(self, time: float) -> None:
        if time > self.time:
            self.time = time
            if self.on_advance:
                self.on_advance(time)

    def _wait(self) -> None:
        process = self.process
        self._hub.switch()
        self.process = process
        self.check_alive()
