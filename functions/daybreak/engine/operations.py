"""Seeing the stack's state, and the switches that stop and start its sending."""

from collections import Counter
from itertools import islice
from typing import Any

from daybreak.core.instants import Instant, format_instant, format_optional
from daybreak.engine import audit, outbox
from daybreak.engine.context import Engine
from daybreak.engine.ports import DEAD_DELIVERY, DEAD_WORK, QUEUES
from daybreak.engine.repair import record
from daybreak.engine.runner import readable


def halt(engine: Engine, by: str, why: str | None) -> None:
    engine.control.switch(engine.token(), halted=True)
    record(engine, "halt", by, why=why)


def held_count(engine: Engine) -> int:
    return sum(len(job.state["tickets"]) for job in readable(engine, engine.jobs.of_kind("parked")))


def release(engine: Engine, by: str) -> None:
    engine.control.switch(engine.token(), halted=False)
    record(engine, "release", by)
    now = engine.now()
    parked = (job for job in readable(engine, engine.jobs.of_kind("parked")) if job.due <= now)
    while some := list(islice(parked, 2000)):
        # The delay lets every worker's view of the switch catch up, or the work would be parked again.
        outbox.dispatch(engine, some, hop=0, delay=2)


def shadow(engine: Engine, until: Instant, by: str) -> None:
    engine.control.switch(engine.token(), shadow_until=until)
    record(engine, "shadow", by, until=format_instant(until))


def status(engine: Engine) -> dict[str, Any]:
    now, cursor, switches = engine.now(), engine.control.cursor(), engine.control.switches()
    kinds, swept = Counter[str](), cursor.at if cursor else now
    for job in readable(engine, engine.jobs.open()):
        kinds[job.kind] += 1
        swept = min(swept, job.state["after"]) if job.kind == "sweep" else swept
    depths = {queue: engine.queues.depth(queue) for queue in QUEUES}
    dead = sum(sum(depths.pop(queue)) for queue in (DEAD_DELIVERY, DEAD_WORK))
    last = audit.latest(engine)
    return {
        "now": format_instant(now),
        "halted": switches.halted,
        "shadow_until": format_instant(switches.shadow_until) if switches.shadow_until > now else None,
        "last_tick": format_optional(cursor.ticked_at if cursor else None),
        "cursor": format_optional(cursor.at if cursor else None),
        "cursor_lag_seconds": max(0, now - swept),
        "open_jobs": dict(kinds),
        "queues": {queue: depth._asdict() for queue, depth in depths.items()},
        "dead_letters": dead,
        "tzdb_version": cursor.tzdb if cursor else None,
        "last_upgrade": next(engine.control.records("upgrade", "stack#"), None),
        "last_audit": last and {"to": format_instant(last.through), "missing": last.zones.total()["missing"]},
        "last_operation": next(engine.control.records("operation"), None),
        "unreadable": [
            f"{item['pk']} {item['sk']}" for item in islice(engine.control.records("unreadable"), 20)
        ],
    }
