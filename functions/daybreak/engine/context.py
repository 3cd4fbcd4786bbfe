"""Everything that a role is handed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random, SystemRandom

from daybreak.core.instants import DAY, QUARTER, Instant
from daybreak.core.keys import ScheduleKey
from daybreak.core.row import Row
from daybreak.core.schedule import Version
from daybreak.core.timeline import Timeline
from daybreak.core.zones import ZoneData
from daybreak.engine.ports import Channel, Clock, Each, Events, Observer, Queues, one_by_one
from daybreak.engine.settings import Settings
from daybreak.store.control import Control
from daybreak.store.database import Database
from daybreak.store.jobs import Jobs
from daybreak.store.ledger import Ledger
from daybreak.store.schedules import Schedules

LOOK_BACK = 4 * DAY
"""A version that ended this long before a slice can still decide who owes a date in it."""


@dataclass
class Engine:
    settings: Settings
    zones: ZoneData
    clock: Clock
    database: Database
    queues: Queues
    events: Events
    observer: Observer
    channels: Mapping[str, Channel]
    random: Random = field(default_factory=SystemRandom)
    each_call: Each = one_by_one
    each_job: Each = one_by_one
    """Apart from `each_call`, because a job waits for its calls and must not take their threads."""

    def __post_init__(self) -> None:
        self.schedules = Schedules(self.database)
        self.ledger = Ledger(self.database)
        self.jobs = Jobs(self.database)
        self.control = Control(self.database)

    def now(self) -> Instant:
        return int(self.clock.now())

    def horizon(self, now: Instant) -> Instant:
        """How far claims may be made."""
        return now + QUARTER if self.settings.punctual else now

    def token(self) -> str:
        return f"{self.random.getrandbits(64):016x}"

    def channel_of(self, version: Version) -> str:
        return version.channel or self.settings.default_channel

    def timeline(self, head: Version, after: Instant) -> Timeline:
        """Enough of a schedule's history to say what it owed after an instant."""
        return Timeline(self.schedules.since(head, after - LOOK_BACK), self.zones)

    def kept_since(self) -> Instant:
        cursor, now, retention = self.control.cursor(), self.now(), self.settings.retention
        return cursor.kept_since(now, retention) if cursor else now - retention

    def closed(self, row: Row, status: str, reason: str | None) -> Row:
        return row.closed(status, reason, self.now(), self.settings.retention)._replace(token=self.token())

    def count_closed(self, row: Row) -> None:
        self.observer.count(row.status.title())
        if row.reason == "late":
            self.observer.count("SkippedLate")
        if row.status in ("failed", "unknown"):
            self.observer.note(row.status, key=str(row.key), reason=row.reason)

    def set_aside(self, key: ScheduleKey, error: Exception) -> None:
        """Report a schedule whose items cannot be read, so that the others can go on."""
        now = self.now()
        self.observer.count("Unreadable")
        self.observer.problem("unreadable", error, key="_".join(key))
        body = {"pk": key.user, "sk": key.name, "at": now}
        self.control.record("unreadable", "_".join(key), body, now + 7 * DAY)


class Budget:
    """The time that an invocation has left, kept by the monotonic clock."""

    def __init__(self, clock: Clock, seconds: float) -> None:
        self._clock = clock
        self._ends = clock.monotonic() + seconds

    def left(self) -> float:
        return self._ends - self._clock.monotonic()
