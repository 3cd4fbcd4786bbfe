"""Change schedules and ask about them, straight on a stack's tables."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from datetime import time as time_of_day
from itertools import islice, pairwise
from typing import Any, Literal, Self, TypedDict, Unpack

from daybreak import wiring
from daybreak.client import records
from daybreak.client.records import (
    Change,
    ChangeRecord,
    Erasure,
    Explanation,
    HistoryPage,
    LedgerRow,
    Schedule,
)
from daybreak.core import fields
from daybreak.core.errors import InputError, NotFound
from daybreak.core.keys import ScheduleKey, user_key
from daybreak.core.schedule import DEFAULT_NAME, Version
from daybreak.core.spellings import parse_date
from daybreak.core.wallclock import Occurrence, local_date
from daybreak.engine import changes, explain, moves
from daybreak.engine.context import Engine
from daybreak.store.database import LAST

MAX_PAGE = 1000
_POSITION = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}#[0-9a-f]{16}")


class Options(TypedDict, total=False):
    dry_run: bool
    if_version: int | None
    """Raise Conflict unless the schedule is at this version. 0 means that it must not exist."""
    by: str | None
    why: str | None


class Fields(Options, total=False):
    """A field that is left out stays as it was. None puts back its default."""

    zone: str
    time: str | time_of_day | None
    rrule: str | None
    start: str | date | None
    exclude: list[str] | list[date] | None
    calendar: str | None
    gap: str | None
    fold: str | None
    missed: str | None
    window: str | None
    paused: bool | None
    paused_until: str | date | None
    channel: str | None
    address: str | None
    payload: Any
    queued: Literal["keep", "cancel"]


class Client:
    """A deployed stack, found by name, or the `daybreak serve` at `endpoint`. Threads may share one."""

    def __init__(
        self,
        stack: str | None = None,
        *,
        endpoint: str | None = None,
        session: object = None,
        by: str | None = None,
    ) -> None:
        """`session` is a boto3 Session. `by` is recorded on each change that does not name someone."""
        self._attach(wiring.connect(stack, endpoint, session), by)

    @classmethod
    def _on(cls, engine: Engine, by: str | None = None) -> Self:
        client = cls.__new__(cls)
        client._attach(engine, by)
        return client

    def _attach(self, engine: Engine, by: str | None) -> None:
        self._engine, self._editor, self._by = engine, changes.Editor(engine), by

    def save(self, user_id: str, schedule: str = DEFAULT_NAME, **values: Unpack[Fields]) -> Change:
        """Create or edit a schedule. Saving the same values changes nothing."""
        return self._change(user_id, schedule, values)

    def pause(
        self,
        user_id: str,
        schedule: str = DEFAULT_NAME,
        *,
        until: str | date | None = None,
        **options: Unpack[Options],
    ) -> Change:
        """`until` is the first local date that is owed again. What is queued is cancelled."""
        day = None if until is None else parse_date(until, "until")
        return self._change(user_id, schedule, {**options, "paused": True, "paused_until": day}, "pause")

    def resume(self, user_id: str, schedule: str = DEFAULT_NAME, **options: Unpack[Options]) -> Change:
        return self._change(user_id, schedule, {**options, "paused": False}, "resume")

    def delete(self, user_id: str, schedule: str = DEFAULT_NAME, **options: Unpack[Options]) -> Change:
        """Stop a schedule and cancel what is queued. Its history stays."""
        return self._change(user_id, schedule, options, "delete")

    def erase(self, user_id: str, *, dry_run: bool = False) -> Erasure:
        """Remove a user's schedules, versions and ledger rows for good."""
        if dry_run:
            user = user_key(_user(user_id))
            rows = sum(row.reason != "erased" for row in self._engine.ledger.of_user(user, page=MAX_PAGE))
            return Erasure(sum(1 for _ in self._engine.database.query("schedules", user)), rows)
        return Erasure(*changes.erase(self._engine, _user(user_id)))

    def get(self, user_id: str, schedule: str = DEFAULT_NAME) -> Schedule:
        head = self._head(user_id, schedule)
        if head.deleted:
            raise NotFound(f"the schedule {schedule!r} of user {user_id!r} was deleted")
        return Schedule(**head.public())

    def schedules(self, user_id: str) -> list[Schedule]:
        return [Schedule(**head.public()) for head in self._heads(user_id, None) if not head.deleted]

    def changes(self, user_id: str, schedule: str | None = None) -> list[ChangeRecord]:
        """Every change to a user's schedules, newest first."""
        found = [
            ChangeRecord(**version.change_record(previous))
            for head in self._heads(user_id, schedule)
            for version, previous in pairwise([head, *self._engine.schedules.earlier(head), None])
            if version
        ]
        return sorted(found, key=lambda record: record.at, reverse=True)

    def history(
        self,
        user_id: str,
        schedule: str | None = None,
        *,
        first: str | date | None = None,
        last: str | date | None = None,
        limit: int = 100,
        page: str | None = None,
    ) -> HistoryPage:
        """Ledger rows from `last` back to `first`. Pass `next_page` as `page` for more."""
        if not 1 <= limit <= MAX_PAGE:
            raise InputError("limit", limit, f"must be from 1 to {MAX_PAGE}")
        if page is not None and not _POSITION.fullmatch(page):
            raise InputError("page", page, "must be the next_page of an earlier answer")
        low = "!" if first is None else parse_date(first, "first").isoformat()
        high = page or (LAST if last is None else parse_date(last, "last").isoformat())
        ledger = self._engine.ledger
        rows = ledger.of_user(user_key(_user(user_id)), low, high, page=limit + 1)
        found = list(islice((r for r in rows if r.user_id and schedule in (None, r.schedule)), limit + 1))
        following = ledger.position(found.pop()) if len(found) > limit else None
        return HistoryPage([LedgerRow.of(row) for row in found], following)

    def explain(self, user_id: str, day: str | date, schedule: str | None = None) -> list[Explanation]:
        """Account for one local date, with an answer for each of the user's schedules."""
        day = parse_date(day, "date")
        if not (heads := self._heads(user_id, schedule)):
            raise NotFound(f"user {user_id!r} has no schedule: none was saved, or the user was erased")
        return [self._explanation(head, day) for head in heads]

    def _head(self, user_id: str, schedule: str) -> Version:
        if head := self._engine.schedules.head(ScheduleKey.of(*fields.identity(user_id, schedule))):
            return head
        raise NotFound(f"user {user_id!r} has no schedule {schedule!r}")

    def _heads(self, user_id: str, schedule: str | None) -> list[Version]:
        if schedule is None:
            return self._engine.schedules.of_user(user_key(_user(user_id)))
        return [self._head(user_id, schedule)]

    def _change(self, user_id: str, schedule: str, given: Mapping[str, Any], verb: str = "save") -> Change:
        engine, values = self._engine, dict(given)
        dry_run, if_version = values.pop("dry_run", False), values.pop("if_version", None)
        if (queued := values.pop("queued", "keep")) not in ("keep", "cancel"):
            raise InputError("queued", queued, "must be keep or cancel")
        by = fields.note(values.pop("by", None) or self._by, "by")
        why = fields.note(values.pop("why", None), "why")
        patch = fields.check(values, engine.zones)
        request = changes.Request(
            *fields.identity(user_id, schedule),
            None if verb == "delete" else patch,
            queued,
            by,
            why,
            if_version,
            must_exist=verb != "save",
        )
        plan = self._editor.plan(request, engine.schedules.item(request.key))
        old, new = plan.live, plan.new or plan.live
        assert new
        rule = new.head.rule
        if verb == "pause" and not rule.paused_on(today := local_date(engine.zones[rule.zone], plan.now)):
            problem = f"is the first date to send again, so it must be after the user's today, {today}"
            raise InputError("until", str(rule.paused_until), problem)
        jumped = (owed for owed in new.between(new.head.saved_at - 1, new.head.saved_at) if owed.jumped)
        change = Change(
            action=new.head.action if plan.new else "unchanged",
            applied=plan.new is not None and not dry_run,
            old=Schedule(**old.head.public()) if old else None,
            new=None if new.head.deleted else Schedule(**new.head.public()),
            old_next=_listed(moves.next_few(old, plan.now)),
            new_next=_listed(moves.next_few(new, plan.now)),
            missed=_listed(owed.occurrence for owed in jumped if owed.version is new.head and plan.new),
            queued=[LedgerRow.of(row) for row in self._editor.queued(plan)],
            cancels_queued=plan.new is not None and new.head.cancels,
        )
        if not dry_run:
            self._editor.apply(plan)
        return change

    def _explanation(self, head: Version, day: date) -> Explanation:
        found = explain.account(self._engine, head, day)
        row = LedgerRow.of(found.row) if found.row else None
        occurrence = _listed([found.owed.occurrence])[0] if found.owed else None
        tzdb = self._engine.zones.version if found.owed else None
        if row and row.zone and row.status == found.answer:
            # The row is the record: today's zone data may say otherwise.
            skipped = None if row.local else row.reason
            occurrence = records.Occurrence(row.logical_date, row.scheduled_at, row.local, skipped)
            tzdb = row.tzdb_version
        asked = Schedule(**found.asked.public()) if found.asked else None
        told = (found.answer, found.reason, found.summary)
        return Explanation(
            head.user_id, head.name, str(day), *told, asked, occurrence, found.choice, tzdb, row
        )


def _user(user_id: object) -> str:
    return fields.text(user_id, "user_id", fields.MAX_USER_ID)


def _listed(occurrences: Iterable[Occurrence]) -> list[records.Occurrence]:
    return [records.Occurrence(**occurrence.public()) for occurrence in occurrences]
