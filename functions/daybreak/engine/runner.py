"""Driving a job: hold it, step it, checkpoint after each step, and hand it on when time is short."""

from collections.abc import Callable, Iterator, Sequence

from daybreak.core.errors import Unreadable
from daybreak.core.instants import HOUR, Instant
from daybreak.engine import audit, catchup, outbox, recheck, sweep, upgrades
from daybreak.engine.context import Budget, Engine
from daybreak.engine.messages import read_work
from daybreak.engine.ports import Incoming
from daybreak.store import jobs
from daybreak.store.database import Item
from daybreak.store.jobs import Job, Kind

HOLD = 180
"""Longer than a worker lives. A hold only saves effort: two workers on one job still send once."""

RESERVE = 40
"""No step starts with less time left than this."""

_STEPS: dict[Kind, Callable[[Engine, Job, int], Job | None]] = {
    "sweep": sweep.step,
    "zone": upgrades.step,
    "audit": audit.step,
    "edit": catchup.step,
    "recheck": recheck.step,
    "parked": outbox.release_parked,
}


def readable(engine: Engine, items: Iterator[Item]) -> Iterator[Job]:
    for item in items:
        try:
            job = jobs.decode(item)
            if job.kind == "sweep" and not isinstance(job.state.get("after"), int):
                raise Unreadable("a stored job is corrupt")
        except Unreadable as error:
            engine.observer.count("Unreadable")
            engine.observer.problem("unreadable", error, job=item["sk"])
        else:
            yield job


def available(job: Job, now: Instant) -> bool:
    # Only parked jobs wait for hours. Any other that seems to was held by a worker with a wrong clock.
    return job.due <= now or (job.kind != "parked" and job.due > now + 2 * HOUR)


def held(engine: Engine, job: Job) -> Job:
    return job._replace(due=engine.now() + HOLD, token=engine.token())


def drive(engine: Engine, job: Job, budget: Budget, hop: int) -> None:
    if budget.left() < RESERVE:
        outbox.dispatch(engine, [job], hop)
    elif available(job, engine.now()) and engine.jobs.replace(mine := held(engine, job), job.token):
        drive_held(engine, mine, budget, hop)


def drive_held(engine: Engine, job: Job, budget: Budget, hop: int) -> None:
    while budget.left() >= RESERVE:
        try:
            following = _STEPS[job.kind](engine, job._replace(due=0), hop)
            if following is None:
                engine.jobs.finish(job)
                return
            checkpoint = (
                following._replace(token=engine.token()) if following.due else held(engine, following)
            )
            if not engine.jobs.replace(checkpoint, job.token) or following.due:
                return
            job = checkpoint
        except Exception as error:
            engine.observer.count("JobFailures")
            engine.observer.problem("job failed", error, job=job.id)
            _hand_on(engine, job, hop, delay=min(5 * 2**hop, 300))
            return
    _hand_on(engine, job, hop, delay=0)


def _hand_on(engine: Engine, job: Job, hop: int, delay: int) -> None:
    if engine.jobs.replace(job._replace(due=0, token=engine.token()), job.token):
        outbox.dispatch(engine, [job], hop, delay)


def work(engine: Engine, batch: Sequence[Incoming], budget: Budget) -> list[str]:
    """Drive the jobs that messages name. Returns the ids of the messages to keep."""

    def drive_named(named: tuple[str, int]) -> None:
        if job := engine.jobs.get(named[0]):
            drive(engine, job, budget, named[1])

    kept = []
    for message in batch:
        try:
            job_ids, hop = read_work(message.body)
        except Unreadable as error:
            errors: list[Exception] = [error]
        else:
            outcomes = engine.each_job(drive_named, [(job_id, hop) for job_id in job_ids])
            errors = [outcome for outcome in outcomes if outcome]
        if errors:
            engine.observer.problem("work failed", errors[0])
            kept.append(message.id)
    return kept
