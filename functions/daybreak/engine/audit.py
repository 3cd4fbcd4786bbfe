"""The audit: scheduled as resumable jobs, one for each segment of the table, or run on the spot."""

from dataclasses import dataclass, field
from itertools import takewhile
from threading import Lock
from typing import Any

from daybreak.core.errors import Unreadable
from daybreak.core.instants import DAY, QUARTER, Instant
from daybreak.core.keys import ScheduleKey
from daybreak.engine import outbox, pacing, recheck, reconcile
from daybreak.engine.context import Budget, Engine
from daybreak.engine.ports import all_of
from daybreak.engine.reconcile import Finding, Tally
from daybreak.store.jobs import Job

SETTLING = 3 * QUARTER
"""How long after its instant an occurrence is first expected to have a row."""

_STEP_SECONDS = 15


def start(engine: Engine) -> None:
    """Write the jobs for everything since the last audit. Successive audits tile, whatever was missed."""
    through = engine.now() - SETTLING
    after = max(engine.control.audited_through() or through - DAY, engine.kept_since())
    if after >= through:
        return
    count = reconcile.segments(engine, most=500)
    state: dict[str, Any] = {"span": [after, through], "position": None, "zones": {}, "unreadable": 0}
    jobs = [Job.new("audit", f"{through:011}#{n}", state | {"segment": [n, count]}) for n in range(count)]
    all_of(engine.each_call(engine.jobs.add, jobs))
    engine.control.mark_audited(through)
    outbox.dispatch(engine, jobs, hop=0)


def step(engine: Engine, job: Job, hop: int) -> Job | None:
    state, tally = job.state, Tally()
    tally.add_packed(state["zones"])
    span, segment = tuple(state["span"]), tuple(state["segment"])
    position, unreadable = state["position"] and tuple(state["position"]), state["unreadable"]
    # A checkpoint holds every zone's counts and so is costly: write one every few pages.
    budget = Budget(engine.clock, _STEP_SECONDS)
    while True:
        findings, bad, position, costly = reconcile.page(engine, span, segment, position)
        tally.add(findings)
        unreadable += len(bad)
        _act_on(engine, findings, bad, hop)
        if position is None or costly or budget.left() < 0:
            break
    state = state | {"position": position, "zones": tally.packed(), "unreadable": unreadable}
    if position:
        return job._replace(state=state)
    engine.control.record("audit", job.id.partition("#")[2], state, engine.now() + engine.settings.retention)
    engine.observer.count("AuditSegments")
    return None


def _act_on(engine: Engine, findings: list[Finding], bad: list[ScheduleKey], hop: int) -> None:
    for key in bad:
        engine.set_aside(key, Unreadable("a stored item is corrupt"))
    missing = [finding.due.key for finding in findings if finding.row is None]
    engine.observer.count("AuditMissing", len(missing))
    if missing:
        engine.observer.note("audit gap", count=len(missing), first=str(missing[0]))
    still_open = [finding.due.key for finding in findings if finding.standing == "open"]
    outbox.dispatch(engine, recheck.watch(engine, still_open), hop)


@dataclass
class Audit:
    after: Instant
    through: Instant
    zones: Tally = field(default_factory=Tally)
    gaps: list[Finding] = field(default_factory=list)
    """What has no row, or has been open for longer than delivery takes."""
    unreadable: int = 0
    complete: bool = True


def default_end(engine: Engine) -> Instant:
    """As late as can be audited without counting what is not yet swept, unless sweeping is overdue."""
    cursor, now = engine.control.cursor(), engine.now()
    return max(now - SETTLING, min(now, cursor.settled if cursor else now))


def run(engine: Engine, after: Instant, through: Instant) -> Audit:
    audit, lock, overdue = Audit(after, through), Lock(), engine.now() - SETTLING
    halted = engine.control.switches().halted
    lines = {channel: pacing.line_ends(engine, channel) for channel in engine.settings.rates}

    def is_gap(finding: Finding) -> bool:
        row = finding.row
        if row is None:
            return True
        waits = (
            finding.due.owed.since + engine.settings.spread,
            row.wait_until,
            lines.get(row.channel or "", 0),
        )
        return row.open and not halted and max(waits) < overdue

    def add(page: reconcile.Page) -> None:
        with lock:
            audit.zones.add(page.findings)
            audit.gaps += filter(is_gap, page.findings)
            audit.unreadable += len(page.unreadable)

    reconcile.visit(engine, after, through, add)
    return audit


def latest(engine: Engine) -> Audit | None:
    """The totals of the newest scheduled audit."""
    records = engine.control.records("audit")
    if (first := next(records, None)) is None:
        return None
    parts = [first, *takewhile(lambda record: record["span"] == first["span"], records)]
    audit = Audit(*first["span"])
    audit.complete = len(parts) == first["segment"][1]
    for part in parts:
        audit.zones.add_packed(part["zones"])
        audit.unreadable += part["unreadable"]
    return audit
