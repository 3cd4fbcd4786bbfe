"""Sweep jobs: claim what one range of one zone owes in one slice of UTC, a page at a time."""

from daybreak.core.errors import InputError, Unreadable
from daybreak.core.instants import DAY, Instant
from daybreak.core.keys import digest
from daybreak.core.timeline import Timeline
from daybreak.core.wallclock import MINUTES_A_DAY, labels_due
from daybreak.engine import catchup, outbox, ranges
from daybreak.engine.claims import Due, claim_all, due_between
from daybreak.engine.context import Engine
from daybreak.engine.ports import all_of
from daybreak.engine.verdict import ending
from daybreak.store import schedules
from daybreak.store.control import Switches, ZoneEntry
from daybreak.store.database import Item
from daybreak.store.jobs import Job

MAX_DEPTH = 4
_STRAGGLERS = 10


def jobs_for(engine: Engine, entry: ZoneEntry, after: Instant, through: Instant) -> list[Job]:
    if entry.zone in engine.zones:
        minutes = labels_due(engine.zones[entry.zone], after, through)
    else:
        # Older zone data was deployed. The job will fail, and so keep the slice, until that is undone.
        minutes = list(range(MINUTES_A_DAY))
    state = {"zone": entry.zone, "after": after, "through": through, "depth": 0, "swept": 0}
    return [
        Job.new("sweep", f"{after}#{through}#{entry.zone}#{low[:5]}", state | {"low": low, "high": high})
        for low, high in ranges.covering([minute for minute in minutes if entry.occupies(minute)])
    ]


def step(engine: Engine, job: Job, hop: int) -> Job | None:
    state = job.state
    after, through = state["after"], state["through"]
    engine.zones[state["zone"]]
    # After a long outage each schedule owes many dates, and a page must still fit in an invocation.
    limit = max(2, engine.settings.page // ((through - after) // DAY + 1))
    items, more = engine.database.query_due(state["zone"], state["low"], state["high"], limit)
    slots = [item["slot"] for item in items]
    more = more and slots[-1] < state["high"]
    swept = state["swept"] + len(items)
    if more and state["depth"] < MAX_DEPTH:
        parts = ranges.divide((state["low"], state["high"]), slots, swept, engine.settings.part)
        if parts:
            _share(engine, job, parts, hop)
            more = False
    if items:
        _claim_page(engine, items, after, through, hop)
    return job._replace(state=state | {"low": ranges.following(slots[-1]), "swept": swept}) if more else None


def _share(engine: Engine, job: Job, parts: list[ranges.Range], hop: int) -> None:
    # A part sorts after its parent and is written before the parent is deleted,
    # so a listing of the jobs always sees one or the other.
    state = job.state | {"depth": job.state["depth"] + 1, "swept": 0}
    children = [
        Job(f"{job.id}/{digest(low + high, 12)}", "sweep", state | {"low": low, "high": high})
        for low, high in parts
    ]
    all_of(engine.each_call(engine.jobs.add, children))
    outbox.dispatch(engine, children, hop)


def _claim_page(engine: Engine, items: list[Item], after: Instant, through: Instant, hop: int) -> None:
    switches = engine.control.switches(consistent=False)
    dues, doubtful = [], []
    for item in items:
        try:
            found = due_between(Timeline([schedules.decode(item)], engine.zones), after, through)
        except (Unreadable, InputError) as error:
            engine.set_aside(schedules.key_of(item), error)
            continue
        now = engine.now()
        if any(ending(due.timeline, due.owed, now, switches) for due in found):
            doubtful.append(item)
        else:
            dues += found
    # The index may lag. Delivery checks a claim again, but nothing checks a final row.
    dues += _confirmed(engine, doubtful, after, through)
    _claim(engine, dues, switches, (after, through), hop)


def _confirmed(engine: Engine, items: list[Item], after: Instant, through: Instant) -> list[Due]:
    def confirm(item: Item) -> list[Due]:
        try:
            return due_between(engine.timeline(schedules.decode(item), after), after, through)
        except (Unreadable, InputError) as error:
            engine.set_aside(schedules.key_of(item), error)
            return []

    current = engine.schedules.items(map(schedules.key_of, items)) if items else {}
    return [due for found in all_of(engine.each_call(confirm, list(current.values()))) for due in found]


def _claim(engine: Engine, dues: list[Due], switches: Switches, span: tuple[int, int], hop: int) -> None:
    failed = claim_all(engine, dues, switches, hop)
    if len(failed) > _STRAGGLERS:
        raise failed[0][1]
    for due, error in failed:
        engine.observer.problem("claim failed", error, key=str(due.key))
    # A few failures get jobs of their own, so that they cannot hold back the rest of the range.
    keys = dict.fromkeys(due.key.schedule for due, _ in failed)
    stragglers = [catchup.job_for(engine, key, *span) for key in keys]
    for straggler in stragglers:
        engine.jobs.add(straggler)
    outbox.dispatch(engine, stragglers, hop, delay=10)
