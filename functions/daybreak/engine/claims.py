"""Claim, then enqueue."""

from collections.abc import Sequence
from typing import NamedTuple

from daybreak.core.errors import Unreadable
from daybreak.core.keys import Key
from daybreak.core.row import FRESH, Row
from daybreak.core.timeline import Owed, Timeline
from daybreak.engine import outbox
from daybreak.engine.context import Engine
from daybreak.engine.messages import Ticket
from daybreak.engine.verdict import ending, start_of
from daybreak.store.control import Switches


class Due(NamedTuple):
    key: Key
    timeline: Timeline
    owed: Owed


def due_between(timeline: Timeline, after: int, through: int) -> list[Due]:
    found = timeline.between(after, through)
    return [Due(owed.version.key.on(owed.occurrence.day), timeline, owed) for owed in found]


def fresh_row(engine: Engine, due: Due) -> Row:
    return Row.claim(due.key, due.owed, engine.channel_of(due.timeline.head), engine.zones.version)


def claim_one(engine: Engine, due: Due, row: Row, switches: Switches) -> Ticket | None:
    """Write the date's row if it has none. Returns a ticket if the row, new or not, awaits delivery."""
    if end := ending(due.timeline, due.owed, engine.now(), switches, row.ignore_window):
        row = engine.closed(row, *end)
    found = engine.ledger.claim(row)
    if found is None:
        engine.observer.count("Claimed")
        if end:
            engine.count_closed(row)
    # A row that was already there gets a ticket too: whoever claimed it may have died before the enqueue.
    row = found or row
    if not row.waiting:
        return None
    at = start_of(due.key, due.owed, engine.settings.spread)
    return Ticket(due.key, engine.channel_of(due.timeline.head), at, touched=row.token != FRESH)


def claim_all(
    engine: Engine, dues: Sequence[Due], switches: Switches, hop: int
) -> list[tuple[Due, Exception]]:
    """Returns the claims that failed and must be tried again. All the others are on their way."""

    def claim(due: Due) -> Ticket | None:
        try:
            return claim_one(engine, due, fresh_row(engine, due), switches)
        except Unreadable as error:
            engine.set_aside(due.key.schedule, error)
            return None

    outcomes = engine.each_call(claim, dues)
    outbox.post(engine, [ticket for ticket in outcomes if isinstance(ticket, Ticket)], hop, switches.halted)
    return [(due, error) for due, error in zip(dues, outcomes, strict=True) if isinstance(error, Exception)]
