"""Saving, deleting and erasing schedules without racing the sweep."""

from collections.abc import Callable
from itertools import islice
from typing import Literal, NamedTuple

from daybreak.core import revision
from daybreak.core.errors import Conflict, NotFound, Unreadable
from daybreak.core.fields import Patch
from daybreak.core.instants import DAY, Instant, utc_date
from daybreak.core.keys import ScheduleKey, user_key
from daybreak.core.row import Row
from daybreak.core.schedule import Version
from daybreak.core.timeline import Timeline
from daybreak.engine import catchup, moves, outbox
from daybreak.engine.claims import due_between, fresh_row
from daybreak.engine.context import Engine
from daybreak.store import schedules
from daybreak.store.control import Cursor, quarter_bit
from daybreak.store.database import FORMAT, Item
from daybreak.store.jobs import Job
from daybreak.store.ledger import MARKER_LIFE, marker

_RECENT_ROWS = 200


class Request(NamedTuple):
    user_id: str
    name: str
    patch: Patch | None
    """None deletes the schedule."""
    queued: Literal["keep", "cancel"] = "keep"
    by: str | None = None
    why: str | None = None
    if_version: int | None = None
    """0 means that the schedule must not exist."""
    must_exist: bool = False
    fallback_zone: str | None = None
    addresses: tuple[tuple[str, str], ...] = ()
    """An address by channel, where the patch names no channel and so the stored one decides."""

    @property
    def key(self) -> ScheduleKey:
        return ScheduleKey.of(self.user_id, self.name)


class Plan(NamedTuple):
    item: Item | None
    old: Timeline | None
    new: Timeline | None
    """None when the request changes nothing."""
    cursor: Cursor | None
    now: Instant

    @property
    def unswept(self) -> Instant:
        return min(self.cursor.settled, self.now - 1) if self.cursor else self.now - 1

    @property
    def live(self) -> Timeline | None:
        return self.old if self.old and not self.old.head.deleted else None


class Editor:
    """Keeps what it has registered, so that a run of saves costs about one write each."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._registered: dict[str, int] = {}
        self._cursor: tuple[Cursor, float] | None = None

    def plan(self, request: Request, item: Item | None) -> Plan:
        """Work out what a request would do to the stored `item`. Nothing is written."""
        engine, now = self._engine, self._engine.now()
        head = self._head(request, item)
        current = head.number if head and not head.deleted else 0
        if not current and (request.must_exist or request.patch is None):
            raise NotFound(f"user {request.user_id!r} has no schedule {request.name!r}")
        if request.if_version not in (None, current):
            raise Conflict(
                f"the schedule is at version {current}, not {request.if_version}; nothing was saved"
            )
        new = self._revised(request, head, now)
        plan = Plan(item, None, None, self._recent_cursor(), now)
        old = engine.timeline(head, plan.unswept) if head else None
        if new and item and not head:
            new = new._replace(number=engine.schedules.last_kept_number(request.key) + 1)
        versions = [*(old.versions if old else ()), new] if new else None
        return plan._replace(old=old, new=Timeline(versions, engine.zones) if versions else None)

    def apply(self, plan: Plan) -> None:
        if plan.new is None:
            return
        engine, new = self._engine, plan.new.head
        self._register(new)
        if plan.cursor is None:
            plan = plan._replace(cursor=engine.control.started_cursor(plan.now, engine.token()))
        job, urgent = self._job(plan)
        if not engine.schedules.save_if_unchanged(new, plan.item, engine.token(), [job.put()] if job else []):
            raise Conflict("someone else changed the schedule at the same moment; nothing was saved")
        # The change is saved. A tick and delivery would do the rest, so a failure here is not the caller's.
        if new.cancels:
            self._try(lambda: self._cancel_queued(plan))
        if job and urgent:
            self._try(lambda: outbox.dispatch(engine, [job], hop=0))

    def queued(self, plan: Plan) -> list[Row]:
        """What the schedule owes and has not sent, with or without a row yet."""
        if plan.old is None:
            return []
        engine, key = self._engine, plan.old.head.key
        rows = {row.key: row for row in self._recent_rows(key)}
        for due in due_between(plan.old, plan.unswept, plan.now):
            if not due.owed.occurrence.skipped and not plan.old.cancelled(due.owed.version.number):
                rows.setdefault(due.key, fresh_row(engine, due))
        return sorted((row for row in rows.values() if row.status == "claimed"), key=lambda row: row.key.day)

    def _head(self, request: Request, item: Item | None) -> Version | None:
        try:
            return schedules.decode(item) if item else None
        except Unreadable:
            # A save that gives a zone replaces a corrupt schedule, but never one from a newer release.
            if item and item.get("format", FORMAT) == FORMAT and "zone" in (request.patch or {}):
                return None
            raise

    def _revised(self, request: Request, head: Version | None, now: Instant) -> Version | None:
        engine, patch = self._engine, request.patch
        if patch is None:
            assert head
            new: Version | None = revision.tombstone(head, now)
        else:
            falls_back = request.fallback_zone and "zone" not in patch and (head is None or head.deleted)
            patch = patch | {"zone": request.fallback_zone} if falls_back else patch
            if head and not head.deleted and (address := dict(request.addresses).get(head.channel or "")):
                patch = patch | {"address": address}
            channel = engine.settings.default_channel
            new = revision.revise(head, request.user_id, request.name, patch, now, engine.zones, channel)
            new = new._replace(fallback_zone=True) if new and falls_back else new
        if new is None:
            return None
        return new._replace(by=request.by, why=request.why, cancels=new.cancels or request.queued == "cancel")

    def _recent_cursor(self) -> Cursor | None:
        """An old reading is safe: it only makes a job cover more than it had to."""
        now = self._engine.clock.monotonic()
        if self._cursor is None or now - self._cursor[1] > 60:
            cursor = self._engine.control.cursor()
            self._cursor = (cursor, now) if cursor else None
        return self._cursor[0] if self._cursor else None

    def _register(self, version: Version) -> None:
        zone, bit = version.rule.zone, quarter_bit(version.rule.minute)
        if not version.deleted and not self._registered.get(zone, 0) & bit:
            self._registered[zone] = self._engine.control.register(zone, self._engine.token(), bit).quarters

    def _job(self, plan: Plan) -> tuple[Job | None, bool]:
        """The job that covers this save, if it needs one, and whether there is work for it already."""
        engine, new, cursor = self._engine, plan.new, plan.cursor
        assert new
        assert cursor
        through = new.head.saved_at + catchup.COVER
        owed = [owed.since for owed in new.between(plan.unswept, through)]
        announce = bool(plan.live and moves.moved(plan.live, new, new.head.saved_at))
        # With other zone data than the stack's, this process cannot tell that nothing is owed.
        if not (owed or announce or cursor.tzdb not in (None, engine.zones.version)):
            return None, False
        job = catchup.job_for(
            engine, new.head.key, plan.unswept, through, new.head.number if announce else None
        )
        return job, announce or any(since <= engine.horizon(plan.now) for since in owed)

    def _recent_rows(self, key: ScheduleKey) -> list[Row]:
        rows = islice(self._engine.ledger.of_user(key.user, page=_RECENT_ROWS), _RECENT_ROWS)
        return [row for row in rows if row.key.name == key.name]

    def _cancel_queued(self, plan: Plan) -> None:
        engine = self._engine
        assert plan.new
        new = plan.new.head
        for row in self._recent_rows(new.key):
            if row.status == "claimed" and row.version < new.number:
                owed = engine.timeline(new, row.due).on(row.key.day)
                if owed is None or owed.version.number < new.number:
                    reason = plan.new.cancelled(new.number - 1) if owed else "withdrawn"
                    engine.ledger.replace(engine.closed(row, "cancelled", reason), row.token)

    def _try(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._engine.observer.problem("left to the next tick", error)


def erase(engine: Engine, user_id: str) -> tuple[int, int]:
    """Remove all that names a user. Returns how many schedules and ledger rows there were."""
    user, now = user_key(user_id), engine.now()
    count, rows = engine.schedules.erase(user), 0
    recent = utc_date(now - MARKER_LIFE + 2 * DAY)
    for found in list(engine.ledger.of_user(user, page=1000)):
        rows += found.reason != "erased"
        row: Row | None = found
        while row and row.reason != "erased":
            if row.attempts and row.key.day >= recent:
                # If the user comes back today, the marker keeps this date from being sent again.
                row = engine.ledger.replace(marker(row, now)._replace(token=engine.token()), row.token)
            else:
                row = None if engine.ledger.remove_if_unchanged(row) else engine.ledger.get(row.key)
    return count, rows
