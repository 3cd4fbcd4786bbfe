"""Edit jobs: claim for one schedule from its own history, where the index cannot be relied on."""

from itertools import pairwise

from daybreak.core.errors import InputError, Unreadable
from daybreak.core.instants import QUARTER, Instant, dates_near, format_instant
from daybreak.core.keys import Key, ScheduleKey
from daybreak.core.timeline import Timeline
from daybreak.engine import moves, outbox
from daybreak.engine.claims import claim_all, due_between
from daybreak.engine.context import Engine
from daybreak.engine.messages import Ticket
from daybreak.store import ledger
from daybreak.store.jobs import Job

COVER = 2 * QUARTER
"""After a save, for how long the sweep is not trusted to see it: one tick ahead, and one of index lag."""


def job_for(
    engine: Engine, key: ScheduleKey, after: Instant, through: Instant, announce: int | None = None
) -> Job:
    """`announce` is the number of a version whose change event is still to be published."""
    state = {"key": list(key), "after": after, "through": through, "announce": announce}
    return Job.new("edit", f"{key.user}#{engine.token()}", state)


def step(engine: Engine, job: Job, hop: int) -> Job | None:
    state = job.state
    key, after, through = ScheduleKey(*state["key"]), state["after"], state["through"]
    try:
        head = engine.schedules.head(key)
        if head is None:
            return None
        timeline = engine.timeline(head, after)
        dues = due_between(timeline, after, through)
    except (Unreadable, InputError) as error:
        engine.set_aside(key, error)
        return None
    now = engine.now()
    horizon = engine.horizon(now)
    ready = [due for due in dues if due.owed.since <= horizon]
    if ready and (failed := claim_all(engine, ready, engine.control.switches(consistent=False), hop)):
        raise failed[0][1]
    if state["announce"]:
        _announce(engine, timeline, state["announce"])
    wakes = [due.owed.since - (horizon - now) for due in dues if due.owed.since > horizon]
    if abandoned := _abandoned(engine, timeline, through):
        if now < through:
            wakes.append(through)
        else:
            rows = ledger.readable(engine.ledger.items(abandoned).values())
            channel = engine.channel_of(head)
            outbox.post(
                engine, [Ticket(r.key, channel, touched=True) for r in rows if r.status == "claimed"], hop
            )
    state = state | {"after": max(after, min(horizon, through)), "announce": None}
    return job._replace(state=state, due=min(wakes)) if wakes else None


def _abandoned(engine: Engine, timeline: Timeline, through: Instant) -> list[Key]:
    """Dates that an edit took away in their last minutes.

    A sweep may have claimed one, ahead of time or from a lagging index, and died before the enqueue.
    Its repeat would not find the date, so only this job can have the row closed.
    """
    return [
        old.key.on(day)
        for old, new in pairwise(timeline.versions)
        for day in dates_near(through - COVER, through)
        if (occurrence := old.rule.on(day, engine.zones))
        and max(new.saved_at, through - COVER) < occurrence.due <= through
    ]


def _announce(engine: Engine, timeline: Timeline, number: int) -> None:
    versions = [version for version in timeline.versions if version.number <= number]
    if len(versions) < 2 or versions[-1].number != number:
        return  # The user was erased, and perhaps made anew.
    old, new = Timeline(versions[:-1], engine.zones), Timeline(versions, engine.zones)
    detail = {
        "user_id": new.head.user_id,
        "schedule": new.head.name,
        "version": number,
        "action": new.head.action,
        "at": format_instant(new.head.saved_at),
        "zone": new.head.rule.zone,
        "old_zone": old.head.rule.zone,
        "dates": moves.moved(old, new, new.head.saved_at),
    }
    engine.events.publish("Sends Moved", {"cause": "edit"} | detail)
