"""One version of a schedule, with the record of the change that made it."""

import json
from typing import Any, NamedTuple

from daybreak.core.instants import Instant, format_duration, format_instant
from daybreak.core.keys import ScheduleKey
from daybreak.core.rule import Rule
from daybreak.core.wallclock import label

DEFAULT_NAME = "daily"
CHANNELS = ("webhook", "email", "sns", "sms", "python")


class Version(NamedTuple):
    user_id: str
    name: str
    number: int
    saved_at: Instant
    """It is in force from here until the next version's `saved_at`."""
    rule: Rule
    channel: str | None = None
    address: str | None = None
    payload: str | None = None
    """JSON text."""
    action: str = "created"
    """created, edited, paused, resumed or deleted."""
    cancels: bool = False
    """Whether it cancels what earlier versions owed and had not yet sent."""
    by: str | None = None
    why: str | None = None
    fallback_zone: bool = False

    @property
    def key(self) -> ScheduleKey:
        return ScheduleKey.of(self.user_id, self.name)

    @property
    def deleted(self) -> bool:
        return self.action == "deleted"

    def fields(self) -> dict[str, Any]:
        """The values that a user sets, as they would write them."""
        rule = self.rule
        return {
            "user_id": self.user_id,
            "schedule": self.name,
            "zone": rule.zone,
            "time": label(rule.minute),
            "rrule": rule.rrule,
            "start": rule.start.isoformat(),
            "exclude": sorted(day.isoformat() for day in rule.exclude),
            "calendar": rule.calendar,
            "gap": rule.gap,
            "fold": rule.fold,
            "missed": rule.missed,
            "window": format_duration(rule.window),
            "paused": rule.paused,
            "paused_until": rule.paused_until.isoformat() if rule.paused_until else None,
            "channel": self.channel,
            "address": self.address,
            "payload": None if self.payload is None else json.loads(self.payload),
        }

    def public(self) -> dict[str, Any]:
        return self.fields() | {
            "version": self.number,
            "saved_at": format_instant(self.saved_at),
            "fallback_zone": self.fallback_zone,
        }

    def change_record(self, previous: "Version | None") -> dict[str, Any]:
        before = previous.fields() if previous and not previous.deleted else {}
        changed = {
            name: {"old": before.get(name), "new": value}
            for name, value in self.fields().items()
            if name not in ("user_id", "schedule") and json.dumps(before.get(name)) != json.dumps(value)
        }
        return {
            "user_id": self.user_id,
            "schedule": self.name,
            "version": self.number,
            "at": format_instant(self.saved_at),
            "action": self.action,
            "changed": {} if self.deleted else changed,
            "cancelled_queued": self.cancels,
            "fallback_zone": self.fallback_zone,
            "by": self.by,
            "why": self.why,
        }
