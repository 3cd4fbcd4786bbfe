"""The tick: turn the time since the cursor into jobs, move the cursor, then drive every open job."""

from itertools import islice

from daybreak.core.instants import HOUR, QUARTER, Instant, format_instant
from daybreak.engine import outbox, runner, sweep, upgrades
from daybreak.engine.context import Budget, Engine
from daybreak.engine.ports import all_of
from daybreak.store.control import Cursor, ZoneEntry
from daybreak.store.jobs import Job

RESWEEP = 26 * HOUR
"""The most by which new zone data can move an instant."""

INLINE = 32
"""The jobs that a tick drives itself. Workers get the rest."""


def tick(engine: Engine, budget: Budget) -> None:
    now = engine.now()
    cursor = engine.control.started_cursor(now, engine.token())
    # Read after the cursor: every sweep behind the cursor is then either listed here or finished.
    unfinished = [job.state["after"] for job in runner.readable(engine, engine.jobs.of_kind("sweep"))]
    settled = min([cursor.at, *unfinished])
    engine.observer.measure("CursorLagSeconds", max(0, now - settled))
    mine = _open_slice(engine, cursor, settled, now)
    _drive_all(engine, mine, budget)
    engine.observer.count("Ticks")


def _open_slice(engine: Engine, cursor: Cursor, settled: Instant, now: Instant) -> list[Job]:
    """Returns the new jobs that this tick holds."""
    tzdb, after, through = engine.zones.version, cursor.at, engine.horizon(now)
    if cursor.tzdb not in (None, tzdb):
        after = min(after, now) - RESWEEP
        upgrade = {"at": format_instant(now), "old_tzdb": cursor.tzdb, "tzdb": tzdb}
        engine.control.record("upgrade", f"stack#{cursor.ticked_at}", upgrade)
    elif after > now + 2 * QUARTER:
        after = now - RESWEEP  # A tick with a wrong clock ran ahead, and swept before anything was due.
    through = max(after, through)
    entries = engine.control.zones()
    new = [
        job for entry in entries if after < through for job in sweep.jobs_for(engine, entry, after, through)
    ]
    mine = [runner.held(engine, job) for job in new[:INLINE]]
    others = new[INLINE:] + _zone_jobs(engine, entries)
    all_of(engine.each_call(engine.jobs.add, mine + others))
    # A crash before this line repeats the slice. A lost race leaves the cursor to the other tick.
    retentions = cursor.retentions | {str(engine.settings.retention): now + HOUR}
    moved = Cursor(through, min(settled, after), retentions, engine.token(), tzdb, now)
    engine.control.move_cursor(moved, cursor.token)
    return mine


def _zone_jobs(engine: Engine, entries: list[ZoneEntry]) -> list[Job]:
    tzdb = engine.zones.version
    return [upgrades.job_for(e.zone, tzdb) for e in entries if e.tzdb != tzdb and e.zone in engine.zones]


def _drive_all(engine: Engine, mine: list[Job], budget: Budget) -> None:
    now, own = engine.now(), {job.id for job in mine}
    parked_through = -1 if engine.control.switches().halted else now
    listed = runner.readable(engine, engine.jobs.open(parked_through))
    waiting = (job for job in listed if job.id not in own and runner.available(job, now))
    inline = list(islice(waiting, INLINE - len(mine)))

    def hand_out() -> None:
        while budget.left() > runner.RESERVE / 2 and (some := list(islice(waiting, 2000))):
            outbox.dispatch(engine, some, hop=0)

    def run(job: Job | None) -> None:
        if job is None:
            hand_out()
        else:
            (runner.drive_held if job.id in own else runner.drive)(engine, job, budget, 0)

    all_of(engine.each_job(run, [None, *mine, *inline]))
