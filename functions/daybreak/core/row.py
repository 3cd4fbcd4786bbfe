"""A ledger row: the one record of an occurrence.

claimed -> sending -> delivered | failed | unknown      sending -> claimed (to retry)
claimed -> skipped | cancelled
"""

import platform
from typing import Any, NamedTuple

from daybreak.core.instants import Instant, format_instant, format_optional
from daybreak.core.keys import Key
from daybreak.core.timeline import Owed
from daybreak.core.wallclock import RESOLVER_VERSION, label

FINAL = ("delivered", "skipped", "cancelled", "failed", "unknown")
FRESH = "fresh"
"""The token of an untouched claim. Knowing it lets delivery take its lease without a read."""

REASONS = {
    "gap_rejected": "the clocks skipped this time, and the gap policy is reject",
    "fold_rejected": "the clocks repeated this time, and the fold policy is reject",
    "date_skipped": "the zone skipped this whole date",
    "late": "it was later than the missed-run policy allows",
    "superseded": "a newer occurrence was due, and the missed-run policy is latest",
    "shadow": "it was due before the cutover from shadow mode",
    "nothing_to_send": "the channel had nothing to send that day",
    "paused": "the schedule was paused before it was sent",
    "deleted": "the schedule was deleted before it was sent",
    "edited": "an edit asked to cancel what was queued",
    "withdrawn": "it was claimed ahead, and a change then moved or removed it; the date can still be sent",
    "erased": "the user was erased, and all that is kept is that this date must not be sent again",
    "rejected": "the provider refused it for good",
    "attempts_exhausted": "every attempt failed",
    "window_closed": "its attempts failed until the missed-run policy allowed no more",
    "channel_not_configured": "the stack has no settings for its channel",
    "unreadable_schedule": "its stored schedule could not be read",
    "no_answer": "the provider may have accepted it, but gave no clear answer",
    "lease_expired": "the worker stopped in mid-send, so the provider may have accepted it",
}
_OPERATOR_ACTS = ("resend", "backfill")
_RUNTIME = f"python{platform.python_version()}"


class Entry(NamedTuple):
    """One attempt, or one act of an operator."""

    at: Instant
    outcome: str
    detail: str | None = None


class Row(NamedTuple):
    key: Key
    status: str
    token: str = FRESH
    """Changes with every write, and every write is conditional on the one before."""
    reason: str | None = None
    user_id: str | None = None
    schedule: str | None = None
    channel: str | None = None
    due: Instant = 0
    local: str | None = None
    zone: str | None = None
    time: str | None = None
    version: int = 0
    disambiguation: str | None = None
    resolver: int = 0
    tzdb: str | None = None
    runtime: str | None = None
    attempts: int = 0
    throttles: int = 0
    started_at: Instant | None = None
    finished_at: Instant | None = None
    wait_until: Instant = 0
    """While sending, when the lease expires. While claimed, when the backoff ends."""
    log: tuple[Entry, ...] = ()
    ignore_window: bool = False
    resent_version: int = 0
    """The schedule's version at an operator's resend. Pauses before that do not cancel it."""
    expires: Instant = 0
    """Set when the row closes, so that an open row outlasts any halt or outage."""

    @classmethod
    def claim(cls, key: Key, owed: Owed, channel: str, tzdb: str) -> "Row":
        version, occurrence = owed
        return cls(
            key,
            "claimed",
            user_id=version.user_id,
            schedule=version.name,
            channel=channel,
            due=occurrence.due,
            local=occurrence.local,
            zone=version.rule.zone,
            time=label(version.rule.minute),
            version=version.number,
            disambiguation=occurrence.disambiguation,
            resolver=RESOLVER_VERSION,
            tzdb=tzdb,
            runtime=_RUNTIME,
        )

    @property
    def waiting(self) -> bool:
        """Whether delivery may take it. A withdrawn claim comes back if its date is owed after all."""
        return self.status == "claimed" or self.reason == "withdrawn"

    @property
    def open(self) -> bool:
        return self.waiting or self.status == "sending"

    @property
    def tries(self) -> tuple[Entry, ...]:
        """The attempts since an operator last sent it on its way."""
        acts = [n for n, entry in enumerate(self.log) if entry.outcome in _OPERATOR_ACTS]
        since = self.log[acts[-1] + 1 :] if acts else self.log
        return tuple(entry for entry in since if entry.outcome != "redrive")

    @property
    def doubts(self) -> list[Entry]:
        return [entry for entry in self.tries if entry.outcome == "unknown"]

    def noting(self, at: Instant, outcome: str, detail: str | None = None) -> "Row":
        short = None if detail is None else str(detail).encode(errors="replace")[:80].decode(errors="ignore")
        return self._replace(log=(*self.log, Entry(at, outcome, short)))

    def closed(self, status: str, reason: str | None, now: Instant, retention: int) -> "Row":
        """The final row. What may have reached the user is never reported as if it had not."""
        if status != "delivered":
            if doubts := self.doubts:
                status = "unknown"
                reason = "lease_expired" if doubts[-1].detail == "lease_expired" else "no_answer"
            elif self.tries and reason in ("late", "superseded"):
                status, reason = "failed", "window_closed"
        expires = max(now, self.due) + retention
        return self._replace(status=status, reason=reason, finished_at=now, wait_until=0, expires=expires)

    def public(self) -> dict[str, Any]:
        return {
            "user_id": self.user_id,
            "schedule": self.schedule,
            "logical_date": self.key.day.isoformat(),
            "local": self.local,
            "scheduled_at": format_instant(self.due) if self.local else None,
            "status": self.status,
            "reason": self.reason,
            "attempts": self.attempts,
            "started_at": format_optional(self.started_at),
            "finished_at": format_optional(self.finished_at),
            "channel": self.channel,
            "zone": self.zone,
            "time": self.time,
            "rule_version": self.version,
            "disambiguation": self.disambiguation,
            "resolver_version": self.resolver,
            "tzdb_version": self.tzdb,
            "runtime_version": self.runtime,
            "throttles": self.throttles,
            "log": [
                {"at": format_instant(at), "outcome": what, "detail": more} for at, what, more in self.log
            ],
        }
