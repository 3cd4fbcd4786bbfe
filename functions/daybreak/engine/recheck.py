"""Recheck jobs: watch some open rows until they close, and re-drive any that nothing is driving."""

from collections.abc import Sequence

from daybreak.core.errors import Unreadable
from daybreak.core.instants import HOUR, QUARTER, Instant
from daybreak.core.keys import Key
from daybreak.core.row import Row
from daybreak.engine import outbox, pacing
from daybreak.engine.context import Engine
from daybreak.engine.messages import Ticket
from daybreak.engine.ports import chunks
from daybreak.store import ledger
from daybreak.store.jobs import Job

_TOGETHER = 100


def watch(engine: Engine, keys: Sequence[Key], due: Instant = 0) -> list[Job]:
    states = [{"keys": [str(key) for key in some]} for some in chunks(keys, _TOGETHER)]
    jobs = [Job.new("recheck", engine.token(), state, due) for state in states]
    for job in jobs:
        engine.jobs.add(job)
    return jobs


def step(engine: Engine, job: Job, hop: int) -> Job | None:
    now = engine.now()
    if engine.control.switches().halted:
        return job._replace(due=now + HOUR)
    rows: list[Row] = []
    for key, item in engine.ledger.items(map(Key.parse, job.state["keys"])).items():
        try:
            rows.append(ledger.decode(item))
        except Unreadable as error:
            engine.set_aside(key.schedule, error)
    default = engine.settings.default_channel
    tickets = {row: Ticket(row.key, row.channel or default, touched=True) for row in rows if row.open}
    backlog = {
        channel: pacing.line_ends(engine, channel) for channel in {t.channel for t in tickets.values()}
    }
    stuck = [
        ticket
        for row, ticket in tickets.items()
        if max(row.wait_until, row.due + engine.settings.spread, backlog[ticket.channel]) + QUARTER < now
        or row.reason == "withdrawn"
    ]
    if stuck:
        engine.observer.count("AuditStuck", len(stuck))
        outbox.post(engine, stuck, hop)
    # A withdrawn row may rightly stay so. It has had its one more look, unless that is the first.
    again = [row for row in tickets if row.reason != "withdrawn" or not job.state.get("looked")]
    state = {"keys": [str(row.key) for row in again], "looked": True}
    return job._replace(state=state, due=now + 2 * QUARTER) if again else None
