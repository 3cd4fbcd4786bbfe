"""One occurrence's way through delivery: check it again, lease it, send it, write the receipt."""

import json
from enum import Enum, auto

from daybreak.core.errors import InputError, Unreadable
from daybreak.core.instants import HOUR, QUARTER, Instant, format_instant, format_optional
from daybreak.core.row import FRESH, Row
from daybreak.core.send import Result, Send
from daybreak.core.timeline import Owed, Timeline, earliest_instant
from daybreak.engine.context import Budget, Engine
from daybreak.engine.messages import Ticket
from daybreak.engine.outbox import LEASE
from daybreak.engine.periods import period_start
from daybreak.engine.ports import MAX_DELAY
from daybreak.engine.verdict import ending, start_of
from daybreak.store import schedules
from daybreak.store.control import Switches
from daybreak.store.database import Item
from daybreak.store.ledger import marker

MAX_ATTEMPTS = 8
SEND_TIMEOUT = 15
AHEAD = 2 * QUARTER
"""A claim for an instant further off than this is withdrawn. The sweep finds it again in its time."""

_TIME_TO_SEND = SEND_TIMEOUT + 10
_RECEIPT_TRIES = 5
_PROVENANCE = ("due", "local", "zone", "time", "version", "disambiguation", "resolver", "tzdb", "runtime")


class Next(Enum):
    DONE = auto()
    KEEP = auto()
    """Leave the message on the queue."""
    READY = auto()
    """It would be sent now, given a turn."""
    AGAIN = auto()
    """The row has changed: decide afresh."""


class Delivery:
    def __init__(self, engine: Engine, ticket: Ticket, switches: Switches, budget: Budget) -> None:
        self._engine, self._switches, self._budget = engine, switches, budget
        self.ticket = ticket
        self.channel = ticket.channel
        self.owed: Owed | None = None
        self.row: Row | None = None
        self._timeline: Timeline | None = None
        self._erased = False

    def load(self, schedule: Item | None, row: Row | None) -> None:
        """With no row given, the row is taken to be a fresh claim. The first write finds out if not."""
        engine, key = self._engine, self.ticket.key
        self._erased = schedule is None
        if schedule:
            try:
                head = schedules.decode(schedule)
                timeline = engine.timeline(head, earliest_instant(key.day))
                self.owed = timeline.on(key.day)
                self._timeline, self.channel = timeline, engine.channel_of(head)
            except (Unreadable, InputError) as error:
                engine.set_aside(key.schedule, error)
        if row is None and self.owed:
            row = Row.claim(key, self.owed, self.channel, engine.zones.version)
        self.row = row or engine.ledger.get(key)

    def run(self, may_send: bool) -> Next | Ticket:
        """A ticket is returned when it must be looked at again later."""
        for _ in range(8):
            if (step := self._step(may_send)) is not Next.AGAIN:
                return step
        return Next.KEEP

    def later(self, at: float, booked: bool = False, seen: str | None = None) -> Ticket:
        touched = self.row is not None and self.row.token != FRESH
        return Ticket(self.ticket.key, self.channel, at, touched, booked, seen)

    def _step(self, may_send: bool) -> Next | Ticket:
        engine, row, owed, now = self._engine, self.row, self.owed, self._engine.now()
        if row is None or not row.open:
            return Next.DONE
        if row.status == "sending":
            return self._under_lease(row, now)
        if self._erased:
            self._write(marker(row, now)._replace(token=engine.token()))
            return Next.AGAIN
        if self._timeline is None:
            return self._close(row, "failed", "unreadable_schedule")
        if owed is None or owed.since > now + AHEAD:
            return Next.DONE if row.reason == "withdrawn" else self._close(row, "cancelled", "withdrawn")
        if self._switches.halted:
            return self.later(now)
        if row.doubts and row.channel != self.channel:
            return self._close(row, "unknown", None)  # The new channel could not tell a repeat.
        row = self._following(row, owed)
        if end := ending(self._timeline, owed, now, self._switches, row.ignore_window, row.resent_version):
            return self._close(row, *end)
        if (start := max(row.wait_until, start_of(row.key, owed, engine.settings.spread))) > now:
            return self.later(start)
        if self.channel not in engine.channels:
            return self._close(row, "failed", "channel_not_configured")
        return self._attempt(row, self._timeline, owed) if may_send else Next.READY

    def _following(self, row: Row, owed: Owed) -> Row:
        """The row as it would be claimed now. Once attempted, it keeps what it was sent with."""
        row = row._replace(status="claimed", reason=None, finished_at=None, expires=0, channel=self.channel)
        if row.attempts:
            return row
        fresh = Row.claim(row.key, owed, self.channel, self._engine.zones.version)
        return row._replace(**{name: getattr(fresh, name) for name in _PROVENANCE})

    def _under_lease(self, row: Row, now: Instant) -> Next | Ticket:
        if self.ticket.seen != row.token:
            if now < row.wait_until < now + 2 * LEASE:
                return Next.KEEP  # If the holder dies, this may be the only message left.
            # It looks expired, but a clock may have jumped. Look again a whole lease from now.
            return self.later(now, seen=row.token)
        self._write(self._after(row, Result.unknown("lease_expired"), now, backoff=False))
        return Next.AGAIN

    def _attempt(self, row: Row, timeline: Timeline, owed: Owed) -> Next | Ticket:
        engine, head = self._engine, timeline.head
        send = Send(
            key=str(row.key),
            user_id=head.user_id,
            schedule=head.name,
            logical_date=row.key.day.isoformat(),
            scheduled_at=format_instant(row.due),
            local=row.local or "",
            period_start=format_optional(period_start(engine, timeline, owed)),
            address=head.address,
            payload=None if head.payload is None else json.loads(head.payload),
        )
        now = engine.now()
        if self._budget.left() < _TIME_TO_SEND:
            return self.later(now)
        started_at = row.started_at or now
        leased = row._replace(status="sending", attempts=row.attempts + 1, started_at=started_at)
        leased = leased._replace(token=engine.token(), wait_until=now + LEASE)
        if not self._write(leased):
            return Next.AGAIN
        if self._budget.left() < SEND_TIMEOUT:
            # The lease was slow to come. A send now could outlive the invocation and end in doubt.
            self._write(row._replace(token=engine.token()))
            return Next.AGAIN
        try:
            result = engine.channels[self.channel].send(send)
        except Exception as error:
            engine.observer.problem("channel raised", error, key=send.key)
            result = Result.unknown(type(error).__name__)
        if result.outcome == "delivered":
            engine.observer.measure("LatenessSeconds", now - row.due)
        self._receipt(self._after(leased, result, now, backoff=True))
        return Next.AGAIN

    def _after(self, row: Row, result: Result, began: Instant, backoff: bool) -> Row:
        """The row that follows an attempt."""
        engine, outcome = self._engine, result.outcome
        if outcome == "throttled":
            engine.observer.count("Throttled")
            row = row._replace(attempts=row.attempts - 1, throttles=row.throttles + 1)
            row = row if row.attempts else row._replace(started_at=None)
            wait = engine.random.uniform(0.5, 1) * min(10 * 2 ** min(row.throttles, 7), MAX_DELAY)
        else:
            row = row.noting(began, outcome, result.detail)
            if outcome == "delivered":
                return engine.closed(row, "delivered", None)
            if outcome == "nothing":
                return engine.closed(row, "skipped", "nothing_to_send")
            if outcome == "permanent":
                return engine.closed(row, "failed", "rejected")
            if len(row.tries) >= MAX_ATTEMPTS or (outcome == "unknown" and not self._may_repeat(row)):
                return engine.closed(row, "failed", "attempts_exhausted")  # With a doubt, this is `unknown`.
            engine.observer.count("Retried")
            wait = engine.random.uniform(0.8, 1) * min(30 * 3 ** (len(row.tries) - 1), HOUR) if backoff else 0
        wait_until = engine.now() + int(max(wait, min(result.retry_after, HOUR)))
        return row._replace(status="claimed", wait_until=wait_until, token=engine.token())

    def _may_repeat(self, row: Row) -> bool:
        channel = self._engine.channels.get(row.channel or "")
        return self._engine.settings.resend_unknown or (channel is not None and channel.deduplicates)

    def _receipt(self, row: Row) -> None:
        """A send is known only to this process until its receipt is written, so that is worth retrying."""
        for attempt in range(1, _RECEIPT_TRIES + 1):
            try:
                if not self._write(row):
                    self._engine.observer.note("lease lost", key=str(row.key), outcome=row.status)
                return
            except Exception:
                if attempt == _RECEIPT_TRIES:
                    raise
                self._engine.clock.sleep(0.1 * 2**attempt)

    def _close(self, row: Row, status: str, reason: str | None) -> Next:
        self._write(self._engine.closed(row, status, reason))
        return Next.AGAIN

    def _write(self, row: Row) -> bool:
        """Replace the row that was last seen. Either way, `self.row` is then what the ledger holds."""
        assert self.row is not None
        self.row = self._engine.ledger.replace(row, self.row.token)
        if self.row is row and row.finished_at:
            self._engine.count_closed(row)
        return self.row is row
