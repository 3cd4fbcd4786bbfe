"""Edit jobs: claim for one schedule from its own history, where the index cannot be relied on."""

from daybreak.core.errors import InputError, Unreadable
from daybreak.core.instants import Instant, format_instant
from daybreak.core.keys import ScheduleKey
from daybreak.core.timeline import Timeline
from daybreak.engine import moves
from daybreak.engine.claims import claim_all, due_between
from daybreak.engine.context import Engine
from daybreak.store.jobs import Job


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
    if len(ready) == len(dues):
        return None
    first = min(due.owed.since for due in dues if due.owed.since > horizon)
    state = state | {"after": max(after, horizon), "announce": None}
    return job._replace(state=state, due=first - (horizon - now))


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
