"""A channel's rate limit, held across workers by two counters of microseconds.

The line gives each send a time to come back, so a backlog waits in the queue and not in Lambda.
The gate spaces the sends that turn up, so the rate holds even when messages arrive in a bunch.
"""

from collections.abc import Sequence
from itertools import groupby
from math import ceil, inf
from typing import NamedTuple

from daybreak.engine.context import Engine
from daybreak.store.database import ItemKey, get

MAX_SLEEP = 10
_MICRO = 1_000_000


class Waiting(NamedTuple):
    booked: bool
    deadline: float = inf


class Turn(NamedTuple):
    at: float
    admitted: bool = False
    """Send at `at`, which is moments away. Otherwise come back then."""
    booked: bool = False


def _counter(engine: Engine, name: str, channel: str) -> tuple[ItemKey, int]:
    """Its key, and how far one send moves it."""
    step = ceil(_MICRO / engine.settings.rates[channel])
    # The rate is in the key so that a new rate does not inherit the old one's line.
    return (f"pace#{channel}", f"{name}#{step}"), step


def _take(engine: Engine, counter: str, channel: str, count: int, ceiling: float) -> list[float] | None:
    key, step = _counter(engine, counter, channel)
    floor, top = int(engine.clock.now() * _MICRO), int(min(ceiling * _MICRO, 2**62))
    start = engine.database.advance(key, floor, count * step, top)
    return None if start is None else [(start + n * step) / _MICRO for n in range(count)]


def turns(engine: Engine, channel: str, sends: Sequence[Waiting]) -> list[Turn]:
    given: dict[int, Turn] = {}
    soon = engine.clock.now() + MAX_SLEEP
    at_once = max(1, int(MAX_SLEEP * engine.settings.rates[channel]))

    def admit(numbers: list[int]) -> None:
        if (numbers := numbers[:at_once]) and (times := _take(engine, "gate", channel, len(numbers), soon)):
            given.update((n, Turn(at, admitted=True)) for n, at in zip(numbers, times, strict=True))

    admit([n for n, send in enumerate(sends) if send.booked])
    rest = sorted((n for n in range(len(sends)) if n not in given), key=lambda n: sends[n].deadline)
    for deadline, group in groupby(rest, lambda n: sends[n].deadline):
        numbers = list(group)
        times = _take(engine, "line", channel, len(numbers), deadline)
        # What cannot be reached in its window takes no place in the line, and comes back to be closed.
        turns = [Turn(at, booked=True) for at in times] if times else [Turn(deadline + 1)] * len(numbers)
        given.update(zip(numbers, turns, strict=True))
    near = [n for n in rest if given[n].booked and given[n].at < soon - MAX_SLEEP / 2]
    admit(near)
    given.update((n, Turn(soon, booked=True)) for n in near if not given[n].admitted)
    return [given[n] for n in range(len(sends))]


def line_ends(engine: Engine, channel: str) -> float:
    """When a rate-limited channel's backlog will be gone."""
    if channel not in engine.settings.rates:
        return 0
    key, _ = _counter(engine, "line", channel)
    line = get(engine.database, "control", key)
    return int(line["next"]) / _MICRO if line else 0
