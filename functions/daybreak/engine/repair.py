"""An operator's ways to send what did not go. Each can count without acting."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import NamedTuple

from daybreak.core.errors import InputError, Unreadable
from daybreak.core.instants import QUARTER, Instant, format_instant
from daybreak.core.keys import user_key
from daybreak.core.row import Row
from daybreak.core.timeline import earliest_instant
from daybreak.engine import outbox, recheck, reconcile
from daybreak.engine.claims import Due, claim_one, fresh_row
from daybreak.engine.context import Engine
from daybreak.engine.messages import Ticket, read_ticket
from daybreak.engine.ports import DEAD_DELIVERY, DEAD_WORK, Incoming, all_of, chunks
from daybreak.engine.verdict import ending
from daybreak.store import ledger
from daybreak.store.control import Switches
from daybreak.store.database import scan_pages

RESENDABLE = ("failed", "unknown", "late")


class Order(NamedTuple):
    by: str
    dry_run: bool = False
    ignore_window: bool = False
    zone: str | None = None
    user_id: str | None = None
    schedule: str | None = None

    def covers(self, zone: str | None, user_id: str | None, schedule: str | None) -> bool:
        asked = (self.zone, self.user_id, self.schedule)
        return all(want in (None, got) for want, got in zip(asked, (zone, user_id, schedule), strict=True))

    def marked(self, row: Row, now: Instant, act: str, was: str | None = None) -> Row:
        parts = (was, "ignore-window" if self.ignore_window else None, f"by {self.by}")
        row = row.noting(now, act, ", ".join(filter(None, parts)))
        return row._replace(ignore_window=self.ignore_window)


def record(engine: Engine, act: str, by: str, **facts: object) -> None:
    now = engine.now()
    body = {"at": format_instant(now), "act": act, "by": by} | facts
    engine.control.record("operation", f"{now:011}#{engine.token()}", body, now + engine.settings.retention)


def _recorded(engine: Engine, act: str, order: Order, counts: Counter[str]) -> Counter[str]:
    if not order.dry_run:
        record(engine, act, order.by, ignore_window=order.ignore_window, counts=dict(counts))
    return counts


def _post(engine: Engine, outcomes: Sequence[Ticket | Exception | None], switches: Switches) -> None:
    outbox.post(engine, [ticket for ticket in outcomes if isinstance(ticket, Ticket)], 0, switches.halted)
    all_of(outcomes)


def backfill(engine: Engine, after: Instant, through: Instant, order: Order) -> Counter[str]:
    """Give a row to everything that a slice owed and that has none. Counts by `send` or the reason not to."""
    counts, lock, switches = Counter[str](), Lock(), engine.control.switches()

    def claim(due: Due) -> Ticket | None:
        row = order.marked(fresh_row(engine, due), engine.now(), "backfill")
        return claim_one(engine, due, row._replace(token=engine.token()), switches)

    def fill(page: reconcile.Page) -> None:
        dues = [
            due
            for due, row in page.findings
            if row is None
            and order.covers(due.owed.version.rule.zone, due.owed.version.user_id, due.owed.version.name)
        ]
        ends = [ending(due.timeline, due.owed, engine.now(), switches, order.ignore_window) for due in dues]
        with lock:
            counts.update(end[1] if end else "send" for end in ends)
        if not order.dry_run:
            # Should this process die between a claim and its enqueue, the recheck sends it.
            recheck.watch(engine, [due.key for due in dues], engine.now() + QUARTER)
            _post(engine, engine.each_call(claim, dues), switches)

    reconcile.visit(engine, after, through, fill)
    return _recorded(engine, "backfill", order, counts)


def _kind(row: Row) -> str:
    return "late" if row.reason in ("late", "superseded") else row.status


def resend(engine: Engine, wanted: Callable[[Row], bool], kinds: Sequence[str], order: Order) -> Counter[str]:
    """Reopen final rows. What would only be dropped again is counted by its reason and left as it is."""
    counts, switches = Counter[str](), engine.control.switches()

    def judge(row: Row) -> tuple[str, Row]:
        try:
            head = engine.schedules.head(row.key.schedule)
            if head is None or head.deleted:
                return "deleted", row
            timeline = engine.timeline(head, earliest_instant(row.key.day))
            owed = timeline.on(row.key.day)
        except (Unreadable, InputError):
            return "unreadable_schedule", row
        if head.rule.paused_on(row.key.day) or owed is None:
            return "paused" if owed else "not_owed", row
        now = engine.now()
        if end := ending(timeline, owed, now, switches, order.ignore_window, head.number):
            return end[1], row
        reopened = order.marked(row, now, "resend", f"was {row.status} {row.reason}")
        reopened = reopened._replace(status="claimed", reason=None, finished_at=None, expires=0)
        return "send", reopened._replace(resent_version=head.number, channel=engine.channel_of(head))

    def reopen(row: Row) -> Ticket | None:
        new = row._replace(token=engine.token())
        written = engine.ledger.replace(new, row.token) is new
        return Ticket(row.key, row.channel or "", touched=True) if written else None

    for page in _ledger_pages(engine, order.user_id):
        rows = [
            r for r in page if _kind(r) in kinds and order.covers(r.zone, r.user_id, r.schedule) and wanted(r)
        ]
        judged = all_of(engine.each_call(judge, rows))
        counts.update(verdict for verdict, _ in judged)
        if not order.dry_run:
            going = [row for verdict, row in judged if verdict == "send"]
            recheck.watch(engine, [row.key for row in going], engine.now() + QUARTER)
            _post(engine, engine.each_call(reopen, going), switches)
    return _recorded(engine, "resend", order, counts)


def _ledger_pages(engine: Engine, user_id: str | None) -> Iterable[Sequence[Row]]:
    if user_id is not None:
        return chunks(list(engine.ledger.of_user(user_key(user_id))), 1000)
    return (list(ledger.readable(items)) for items in scan_pages(engine.database, "ledger"))


def redrive(engine: Engine, order: Order) -> Counter[str]:
    """Put dead letters back. One that cannot be read stays where it is."""
    counts = Counter[str]()
    if order.dry_run:
        counts["redriven"] = engine.queues.depth(DEAD_DELIVERY).waiting
        counts["cleared"] = engine.queues.depth(DEAD_WORK).waiting
        return +counts
    switches, unreadable = engine.control.switches(), set[str]()
    while batch := [m for m in engine.queues.receive(DEAD_DELIVERY) if m.body not in unreadable]:
        tickets: dict[Incoming, Ticket] = {}
        for message in batch:
            try:
                ticket, _ = read_ticket(message.body)
                if order.ignore_window:
                    _ignore_window(engine, ticket, order)
                tickets[message] = Ticket(ticket.key, ticket.channel, touched=True)
            except Unreadable:
                unreadable.add(message.body)
                counts["unreadable"] += 1
        outbox.post(engine, list(tickets.values()), 0, switches.halted)
        engine.queues.delete(DEAD_DELIVERY, list(tickets))
        counts["redriven"] += len(tickets)
    # These are failed ticks and requests to drive jobs. The cursor and the jobs still hold that work.
    while batch := engine.queues.receive(DEAD_WORK):
        engine.queues.delete(DEAD_WORK, batch)
        counts["cleared"] += len(batch)
    return _recorded(engine, "redrive", order, +counts)


def _ignore_window(engine: Engine, ticket: Ticket, order: Order) -> None:
    row = engine.ledger.get(ticket.key)
    while row and row.status == "claimed" and not row.ignore_window:
        marked = order.marked(row, engine.now(), "redrive")._replace(token=engine.token())
        row = engine.ledger.replace(marked, row.token)
