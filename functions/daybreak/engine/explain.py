"""Account for one date of one schedule, sent or not."""

from datetime import date
from typing import NamedTuple

from daybreak.core.instants import QUARTER, Instant, format_instant
from daybreak.core.row import REASONS, Row
from daybreak.core.schedule import Version
from daybreak.core.timeline import Owed, Timeline, earliest_instant
from daybreak.core.wallclock import label, resolve
from daybreak.engine.context import Engine

_CHOICES = {
    None: "{time} happened exactly once in {zone} that day",
    "gap:later": "the clocks in {zone} skipped {time}, and the gap policy moved it later",
    "gap:earlier": "the clocks in {zone} skipped {time}, and the gap policy moved it earlier",
    "gap:next-valid": "the clocks in {zone} skipped {time}, and the gap policy took the gap's end",
    "gap:reject": "the clocks in {zone} skipped {time}, and the gap policy rejects such a day",
    "fold:earlier": "{time} happened twice in {zone}, and the fold policy took the first",
    "fold:later": "{time} happened twice in {zone}, and the fold policy took the second",
    "fold:reject": "{time} happened twice in {zone}, and the fold policy rejects such a day",
    "date:skipped": "{zone} skipped this whole date",
}


class Account(NamedTuple):
    answer: str
    """A ledger status, or upcoming, pending, missing, past_retention or not_owed."""
    reason: str | None
    summary: str
    asked: Version | None = None
    owed: Owed | None = None
    row: Row | None = None

    @property
    def choice(self) -> str | None:
        """Why that instant."""
        if self.row and self.row.zone:
            how, zone, time = self.row.disambiguation, self.row.zone, self.row.time
        elif self.owed:
            rule = self.owed.version.rule
            how, zone, time = self.owed.occurrence.disambiguation, rule.zone, label(rule.minute)
        else:
            return None
        text = _CHOICES[how].format(zone=zone, time=time)
        if self.owed and self.owed.jumped:
            text += f"; the edit at {format_instant(self.owed.version.saved_at)} moved it into the past"
            text += ", which made it a missed run"
        return text


def account(engine: Engine, head: Version, day: date) -> Account:
    timeline = engine.timeline(head, earliest_instant(day))
    owed, row = timeline.on(day), engine.ledger.get(head.key.on(day))
    if row and not (row.reason == "withdrawn" and owed):
        asked = next((v for v in timeline.versions if v.number == row.version), None)
        return Account(row.status, row.reason, _told(engine, row), asked, owed, row)
    if owed is None:
        return _not_owed(engine, timeline, day)
    now, at = engine.now(), owed.occurrence.local or format_instant(owed.occurrence.due)
    cursor = engine.control.cursor()
    if owed.since > now:
        shadowed = owed.occurrence.due < engine.control.switches().shadow_until
        skipped = owed.occurrence.skipped or ("shadow" if shadowed else None)
        answer, summary = (
            "upcoming",
            f"It will be skipped: {REASONS[skipped]}." if skipped else f"It is due at {at}.",
        )
    elif owed.since < engine.kept_since():
        answer, summary = (
            "past_retention",
            f"It was owed at {at}, but the ledger no longer reaches back so far.",
        )
    elif row or cursor is None or owed.since > min(cursor.settled, now - 2 * QUARTER):
        answer, summary = "pending", f"It has been owed since {at}, and the sweep has not reached it yet."
    else:
        answer, summary = (
            "missing",
            f"It was owed at {at} and has no ledger row. Run an audit, then backfill.",
        )
    return Account(answer, None, summary, owed.version, owed, row)


def _told(engine: Engine, row: Row) -> str:
    if row.status == "delivered":
        when = format_instant(row.finished_at or row.due)
        return (
            f"It was due at {row.local} and delivered by {row.channel} at {when}, on attempt {row.attempts}."
        )
    if row.status == "sending":
        return f"Attempt {row.attempts} is under way."
    if row.status == "claimed":
        if engine.control.switches().halted:
            return "It is claimed, and held because sending is halted."
        retry = f" The next attempt is at {format_instant(row.wait_until)}." if row.wait_until else ""
        return f"It is claimed for {row.local} and waits for delivery.{retry}"
    verb = {"failed": "It failed", "unknown": "Its outcome is unknown"}.get(
        row.status, f"It was {row.status}"
    )
    return f"{verb}: {REASONS.get(row.reason or '', row.reason)}."


def _not_owed(engine: Engine, timeline: Timeline, day: date) -> Account:
    def instant(version: Version) -> Instant:
        rule = version.rule
        return resolve(engine.zones[rule.zone], day, rule.minute, rule.gap, rule.fold).due

    versions = timeline.versions
    # The first version that was still in force when its own time came that day.
    ends = [version.saved_at for version in versions[1:]]
    asked = next((v for v, end in zip(versions, ends, strict=False) if instant(v) <= end), timeline.head)
    rule, saved = asked.rule, format_instant(asked.saved_at)
    earlier = [v for v in versions if v.number < asked.number and v.saved_at < instant(v)]
    if instant(asked) <= asked.saved_at and earlier and not asked.deleted and rule.on(day, engine.zones):
        asked, rule, saved = earlier[-1], earlier[-1].rule, format_instant(earlier[-1].saved_at)
    if instant(asked) <= asked.saved_at and asked.action == "created":
        reason, why = "saved_later", f"the schedule was first saved at {saved}, after that date's time"
    elif asked.deleted:
        reason, why = "deleted", f"the schedule was deleted at {saved}"
    elif rule.paused_on(day):
        reason, why = (
            "paused",
            "the schedule was paused" + (f" until {rule.paused_until}" if rule.paused_until else ""),
        )
    elif day in rule.exclude:
        reason, why = "excluded", "the date is on the schedule's exclude list"
    elif rule.on(day, engine.zones) is None:
        reason, why = "not_a_rule_date", f"the rule {rule.rrule}, starting {rule.start}, does not name it"
    else:
        reason, why = "saved_later", f"the rule that names it was saved at {saved}, after that date's time"
    return Account("not_owed", reason, f"Nothing was owed: {why}.", asked)
