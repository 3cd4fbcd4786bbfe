"""Where a send's period starts, so that consecutive digests tile with no gap and no overlap."""

from collections.abc import Iterator
from datetime import date

from daybreak.core.instants import DAY, Instant
from daybreak.core.timeline import Owed, Timeline, earliest_instant
from daybreak.engine.context import Engine


def period_start(engine: Engine, timeline: Timeline, owed: Owed) -> Instant | None:
    first, ends = owed, list[Instant]()
    for earlier in _owed_before(engine, timeline, owed.occurrence.day):
        if ends or not _coalesced(engine, earlier):
            ends.append(earlier.occurrence.due)
            # A date that an edit jumped over can fall before the one it follows. Its period is then empty.
            if not earlier.jumped:
                break
        first = earlier
    if ends:
        return min(max(ends), owed.occurrence.due)
    # Nothing was owed before, but a rule anchored in the past still says how long a period is.
    before = first.version.rule.before(first.occurrence.day, engine.zones)
    return next((occurrence.due for occurrence in before if not occurrence.skipped), None)


def _coalesced(engine: Engine, owed: Owed) -> bool:
    if owed.version.rule.missed != "latest":
        return False
    row = engine.ledger.get(owed.version.key.on(owed.occurrence.day))
    if row is None:
        return owed.since > engine.kept_since()
    return row.waiting or row.reason in ("superseded", "window_closed")


def _owed_before(engine: Engine, timeline: Timeline, day: date) -> Iterator[Owed]:
    """Like `Timeline.before`, reading older versions only when they could change the answer."""
    while True:
        owed, oldest = next(timeline.before(day), None), timeline.versions[0]
        needed = earliest_instant(owed.occurrence.day) if owed else oldest.saved_at - 31 * DAY
        if older := engine.schedules.since(oldest, needed)[:-1]:
            timeline = Timeline([*older, *timeline.versions], engine.zones)
        elif owed is None:
            return
        else:
            yield owed
            day = owed.occurrence.day
