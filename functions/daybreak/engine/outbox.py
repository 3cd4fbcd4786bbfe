"""Handing work on: to a queue if it is needed soon, and otherwise to a parked job for a tick to release.

A wait never uses a message's receive count, and a long one does not use Lambda's hops either.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil

from daybreak.core.errors import DaybreakError
from daybreak.core.keys import Key
from daybreak.engine.context import Engine
from daybreak.engine.messages import MAX_HOPS, Ticket, work_body
from daybreak.engine.ports import BATCH, MAX_DELAY, WORK, Outgoing, all_of, chunks
from daybreak.store.jobs import Job

LEASE = 120
"""Twice the delivery function's timeout, so a lease outlasts its holder with a minute left for skew."""

_SEND_TRIES = 4
_PARKED_TOGETHER = 250
_SMALL_JOBS_TOGETHER = 20


def _send_batch(engine: Engine, queue: str, batch: Sequence[Outgoing]) -> None:
    for attempt in range(_SEND_TRIES):
        if not (batch := [batch[position] for position in engine.queues.send(queue, batch)]):
            return
        engine.clock.sleep(0.05 * 2**attempt)
    raise DaybreakError(f"the {queue} queue kept refusing {len(batch)} messages")


def _send(engine: Engine, messages: dict[str, list[Outgoing]]) -> None:
    batches = [(queue, batch) for queue, some in messages.items() for batch in chunks(some, BATCH)]
    all_of(engine.each_call(lambda batch: _send_batch(engine, *batch), batches))


def post(engine: Engine, tickets: Sequence[Ticket], hop: int, halted: bool = False) -> None:
    """When this returns, every ticket is on a queue or in a parked job."""
    now = engine.clock.now()
    soon: dict[str, list[Outgoing]] = defaultdict(list)
    later: dict[int, list[Ticket]] = defaultdict(list)
    for ticket in tickets:
        # The queue times the second look at a lease, so that no worker's clock can shorten it.
        delay = LEASE if ticket.seen else max(0, ceil(ticket.at - now))
        if halted or hop >= MAX_HOPS or delay > MAX_DELAY:
            later[int(max(ticket.at, now)) // MAX_DELAY].append(ticket)
        else:
            soon[ticket.channel].append(Outgoing(ticket.body(hop + 1), delay))
    _send(engine, soon)
    for group in later.values():
        for some in chunks(group, _PARKED_TOGETHER):
            state = {"tickets": [[str(t.key), t.channel, t.at, t.booked] for t in some]}
            due = max(0, ceil(min(ticket.at for ticket in some)) - MAX_DELAY)
            engine.jobs.add(Job.new("parked", engine.token(), state, due))


def release_parked(engine: Engine, job: Job, hop: int) -> None:
    tickets = [
        Ticket(Key.parse(key), channel, at, touched=True, booked=booked)
        for key, channel, at, booked in job.state["tickets"]
    ]
    post(engine, tickets, hop)


def dispatch(engine: Engine, jobs: Sequence[Job], hop: int, delay: int = 0) -> None:
    """Ask workers to drive jobs. This only saves time: a tick drives whatever is left open."""
    if hop < MAX_HOPS:
        small = [job.id for job in jobs if job.kind in ("edit", "parked")]
        groups = [[job.id] for job in jobs if job.kind not in ("edit", "parked")]
        together = [*groups, *chunks(small, _SMALL_JOBS_TOGETHER)]
        _send(engine, {WORK: [Outgoing(work_body(ids, hop + 1), delay) for ids in together]})
