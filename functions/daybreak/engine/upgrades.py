"""New zone data: which dates it moves, and the job that announces them."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from daybreak.core.instants import DAY, Instant, format_instant, utc_date
from daybreak.core.wallclock import local_date, offset_at, offset_changes, resolve
from daybreak.core.zones import zone_from_bytes
from daybreak.engine.context import Engine
from daybreak.store.jobs import Job

YEAR = 366 * DAY


def differing_dates(old: ZoneInfo, new: ZoneInfo, after: Instant, through: Instant) -> list[date]:
    """The local dates with a moment in (after, through] at which the two disagree about the offset."""
    cuts = sorted(
        {after, through, *offset_changes(old, after, through), *offset_changes(new, after, through)}
    )
    days: set[date] = set()
    for start, end in pairwise(cuts):
        if offset_at(old, start) != offset_at(new, start):
            ends = [local_date(zone, at) for zone in (old, new) for at in (start, end - 1)]
            days.update(min(ends) + timedelta(n) for n in range((max(ends) - min(ends)).days + 1))
    return sorted(days)


def job_for(zone: str, tzdb: str) -> Job:
    return Job.new("zone", f"{zone}#{tzdb}", {"zone": zone})


def step(engine: Engine, job: Job, hop: int) -> None:
    """Compare a zone with the copy that was kept of it, then keep the new one."""
    name, version, now = job.state["zone"], engine.zones.version, engine.now()
    copy, current = engine.control.zone_copy(name), engine.zones.raw(name)
    if copy and copy[1] != current:
        old, new = zone_from_bytes(name, copy[1]), engine.zones[name]
        days = differing_dates(old, new, now - DAY, now + YEAR)
        if days := [day for day in days if day >= utc_date(now - DAY)]:
            detail: dict[str, Any] = {
                "cause": "tzdb",
                "zone": name,
                "old_tzdb": copy[0],
                "tzdb": version,
                "at": format_instant(now),
                "dates": [_at_nine(old, new, day) for day in days],
            }
            engine.events.publish("Sends Moved", detail)
            summary = detail | {"dates": [days[0].isoformat(), days[-1].isoformat()]}
            engine.control.record("upgrade", f"zone#{version}#{name}", summary)
    engine.control.keep_zone_copy(name, version, current)
    engine.control.register(name, engine.token(), tzdb=version)


def _at_nine(old: ZoneInfo, new: ZoneInfo, day: date) -> dict[str, Any]:
    was, becomes = (resolve(zone, day, 9 * 60).public() for zone in (old, new))
    return {"logical_date": day.isoformat(), "old": was, "new": becomes}
