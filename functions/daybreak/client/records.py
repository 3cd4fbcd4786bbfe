"""What the client returns. The API and `--json` give the same fields. Dates and instants are ISO text."""

from dataclasses import dataclass
from typing import Any

from daybreak.core.row import Row


@dataclass(frozen=True)
class Schedule:
    user_id: str
    schedule: str
    zone: str
    time: str
    rrule: str
    start: str
    exclude: list[str]
    calendar: str
    gap: str
    fold: str
    missed: str
    window: str
    paused: bool
    paused_until: str | None
    channel: str | None
    address: str | None
    payload: Any
    version: int
    saved_at: str
    fallback_zone: bool


@dataclass(frozen=True)
class Occurrence:
    logical_date: str
    scheduled_at: str | None
    local: str | None
    reason: str | None


@dataclass(frozen=True)
class LogEntry:
    at: str
    outcome: str
    detail: str | None


@dataclass(frozen=True)
class LedgerRow:
    user_id: str | None
    schedule: str | None
    logical_date: str
    local: str | None
    scheduled_at: str | None
    status: str
    reason: str | None
    attempts: int
    started_at: str | None
    finished_at: str | None
    channel: str | None
    zone: str | None
    time: str | None
    rule_version: int
    disambiguation: str | None
    resolver_version: int
    tzdb_version: str | None
    runtime_version: str | None
    throttles: int
    log: list[LogEntry]

    @classmethod
    def of(cls, row: Row) -> "LedgerRow":
        values = row.public()
        values["log"] = [LogEntry(**entry) for entry in values["log"]]
        return cls(**values)


@dataclass(frozen=True)
class Change:
    """What a save, pause, resume or delete did, or with `dry_run` would do."""

    action: str
    """created, edited, paused, resumed, deleted or unchanged."""
    applied: bool
    old: Schedule | None
    new: Schedule | None
    old_next: list[Occurrence]
    new_next: list[Occurrence]
    missed: list[Occurrence]
    """Dates that the change moves from the future into the past. The missed-run policy decides them."""
    queued: list[LedgerRow]
    cancels_queued: bool


@dataclass(frozen=True)
class ChangeRecord:
    user_id: str
    schedule: str
    version: int
    at: str
    action: str
    changed: dict[str, dict[str, Any]]
    cancelled_queued: bool
    fallback_zone: bool
    by: str | None
    why: str | None


@dataclass(frozen=True)
class HistoryPage:
    rows: list[LedgerRow]
    next_page: str | None


@dataclass(frozen=True)
class Explanation:
    user_id: str
    schedule: str
    logical_date: str
    answer: str
    """A ledger status, or upcoming, pending, missing, past_retention or not_owed."""
    reason: str | None
    summary: str
    asked: Schedule | None
    """The version that decided this date."""
    occurrence: Occurrence | None
    choice: str | None
    """Why that instant."""
    tzdb_version: str | None
    row: LedgerRow | None


@dataclass(frozen=True)
class Erasure:
    schedules: int
    ledger_rows: int
