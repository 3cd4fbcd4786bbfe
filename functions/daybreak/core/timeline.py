"""What a schedule owes, given its versions. Claims, delivery, audit and explain all ask here."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from daybreak.core.instants import DAY, Instant, dates_near, utc_midnight
from daybreak.core.rule import Rule
from daybreak.core.schedule import Version
from daybreak.core.wallclock import Occurrence
from daybreak.core.zones import ZoneData


class Owed(NamedTuple):
    version: Version
    occurrence: Occurrence

    @property
    def jumped(self) -> bool:
        """An edit moved this date from the future into the past, which makes it a missed run."""
        return self.occurrence.due <= self.version.saved_at

    @property
    def since(self) -> Instant:
        return max(self.occurrence.due, self.version.saved_at)

    @property
    def deadline(self) -> Instant | None:
        grace = self.version.rule.grace
        return None if grace is None else self.occurrence.due + grace


def earliest_instant(day: date) -> Instant:
    """A version that ended before this has no bearing on the date."""
    return utc_midnight(day) - DAY


@lru_cache(maxsize=4096)
def _dates_due(rule: Rule, zones: ZoneData, after: Instant, through: Instant) -> tuple[date, ...]:
    """Many users share a rule, so this is worked out once for all of them."""
    found = (rule.on(day, zones) for day in dates_near(after, through))
    return tuple(occurrence.day for occurrence in found if occurrence and after < occurrence.due <= through)


class Timeline:
    """A schedule's versions, oldest first, reaching back at least to the dates that are asked about."""

    def __init__(self, versions: Sequence[Version], zones: ZoneData) -> None:
        self.versions = versions
        self.head = versions[-1]
        self._zones = zones

    def _spans(self) -> Iterator[tuple[Version, Instant | None]]:
        return zip(self.versions, [*(v.saved_at for v in self.versions[1:]), None], strict=True)

    def on(self, day: date) -> Owed | None:
        """The first version to owe a date keeps it. The newest version is taken to hold for good."""
        still_ahead = False
        for version, ended in self._spans():
            occurrence = None if version.deleted else version.rule.on(day, self._zones)
            if occurrence is None:
                still_ahead = False
            elif occurrence.due <= version.saved_at:
                if still_ahead:
                    return Owed(version, occurrence)
            elif ended is None or occurrence.due <= ended:
                return Owed(version, occurrence)
            else:
                still_ahead = True
        return None

    def between(self, after: Instant, through: Instant) -> Iterator[Owed]:
        """Everything that became owed in (after, through], in order of date."""
        # What a version owes falls on its rule's instant, or on its save if the edit jumped over that.
        if any(after < version.saved_at <= through for version in self.versions[1:]):
            days = set(dates_near(after, through))
        else:
            days = {day for v in self.versions for day in _dates_due(v.rule, self._zones, after, through)}
        for day in sorted(days):
            if (owed := self.on(day)) and after < owed.since <= through:
                yield owed

    def upcoming(self, now: Instant) -> Iterator[Owed]:
        if not self.head.deleted:
            for occurrence in self.head.rule.after(now, self._zones):
                if (owed := self.on(occurrence.day)) and owed.version is self.head:
                    yield owed

    def before(self, day: date) -> Iterator[Owed]:
        """What was owed on earlier dates and had an instant, newest first."""
        while (owed := self._last_before(day)) is not None:
            day = owed.occurrence.day
            if not owed.occurrence.skipped:
                yield owed

    def _last_before(self, limit: date) -> Owed | None:
        found = []
        for version, ended in self._spans():
            bound = limit if ended is None else min(limit, dates_near(ended, ended + DAY)[-1])
            for occurrence in () if version.deleted else version.rule.before(bound, self._zones):
                if owed := self.on(occurrence.day):
                    found.append(owed)
                    break
                if occurrence.due < version.saved_at - 3 * DAY:
                    break
        return max(found, key=lambda owed: owed.occurrence.day, default=None)

    def cancelled(self, after_version: int) -> str | None:
        """Why unsent work of that version must not go: paused, deleted or edited."""
        for version in self.versions:
            if version.number > after_version and version.cancels:
                return version.action if version.action in ("paused", "deleted") else "edited"
        return None

    def missed(self, owed: Owed, now: Instant) -> str | None:
        """The missed-run policy: why it is too late to send, or None."""
        deadline = owed.deadline
        if deadline is not None:
            return "late" if now > deadline else None
        if owed.version.rule.missed == "latest":
            for newer in self.between(owed.since - 1, now):
                if newer.occurrence.day > owed.occurrence.day and not newer.occurrence.skipped:
                    return "superseded"
        return None
