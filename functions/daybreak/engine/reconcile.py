"""Compare what the schedules owed with what the ledger holds, without the cursor or the index."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from daybreak.core.errors import InputError, Unreadable
from daybreak.core.instants import DAY, Instant, format_instant
from daybreak.core.keys import ScheduleKey
from daybreak.core.row import FINAL, Row
from daybreak.engine.claims import Due, due_between
from daybreak.engine.context import LOOK_BACK, Engine
from daybreak.engine.ports import all_of
from daybreak.store import ledger, schedules
from daybreak.store.database import Item, ItemKey

STANDINGS = (*FINAL, "open", "missing")
_SEGMENT_SIZE = 20_000
_QUERIES_A_PAGE = 64


class Finding(NamedTuple):
    due: Due
    row: Row | None

    @property
    def standing(self) -> str:
        return "missing" if self.row is None else "open" if self.row.open else self.row.status


class Page(NamedTuple):
    findings: list[Finding]
    unreadable: list[ScheduleKey]
    position: ItemKey | None
    costly: bool


class Tally(defaultdict[str, Counter[str]]):
    """How each zone's owed occurrences stand."""

    def __init__(self) -> None:
        super().__init__(Counter)

    def add(self, findings: list[Finding]) -> None:
        for finding in findings:
            self[finding.due.owed.version.rule.zone][finding.standing] += 1

    def packed(self) -> dict[str, list[int]]:
        return {zone: [counts[name] for name in STANDINGS] for zone, counts in self.items()}

    def add_packed(self, packed: dict[str, list[int]]) -> None:
        for zone, counts in packed.items():
            self[zone].update(dict(zip(STANDINGS, counts, strict=True)))

    def total(self) -> Counter[str]:
        return sum(self.values(), Counter())


def segments(engine: Engine, most: int) -> int:
    return min(most, engine.database.size("schedules") // _SEGMENT_SIZE + 1)


def check_slice(engine: Engine, after: Instant, through: Instant) -> None:
    if through <= after:
        raise InputError("to", format_instant(through), f"must be after from, {format_instant(after)}")
    if through > engine.now():
        raise InputError(
            "to", format_instant(through), f"is in the future; it is {format_instant(engine.now())}"
        )
    if after < (kept := engine.kept_since()):
        problem = f"the ledger reaches back only to {format_instant(kept)}; an expired row would look unsent"
        raise InputError("from", format_instant(after), problem)


def _recently_edited(item: Item, after: Instant) -> bool:
    saved_at = item.get("saved_at")
    return item.get("version") != 1 and isinstance(saved_at, int) and saved_at >= after - LOOK_BACK


def page(engine: Engine, span: tuple[int, int], segment: tuple[int, int], position: ItemKey | None) -> Page:
    after, through = span
    limit = max(1, 1000 // ((through - after) // DAY + 1))
    items, position = engine.database.scan("schedules", *segment, position, limit)
    # A recently edited schedule costs a query, and a page of a thousand would seldom get through throttling.
    edited = [n for n, item in enumerate(items) if _recently_edited(item, after)]
    if cut := len(edited) > _QUERIES_A_PAGE:
        items = items[: edited[_QUERIES_A_PAGE]]
        position = schedules.key_of(items[-1])
    dues: list[Due] = []
    unreadable = []

    def owed_by(item: Item) -> list[Due]:
        return due_between(engine.timeline(schedules.decode(item), after), after, through)

    for item, found in zip(items, engine.each_call(owed_by, items), strict=True):
        if isinstance(found, Unreadable | InputError):
            unreadable.append(schedules.key_of(item))
        else:
            dues += all_of([found])[0]
    rows = engine.ledger.items((due.key for due in dues), consistent=False)
    rows |= engine.ledger.items(due.key for due in dues if due.key not in rows)
    findings = []
    for due in dues:
        try:
            findings.append(Finding(due, ledger.decode(rows[due.key]) if due.key in rows else None))
        except Unreadable:
            unreadable.append(due.key.schedule)
    return Page(findings, unreadable, position, cut)


def _pages(engine: Engine, span: tuple[int, int], segment: tuple[int, int]) -> Iterator[Page]:
    position = None
    while True:
        yield (found := page(engine, span, segment, position))
        if (position := found.position) is None:
            return


def visit(engine: Engine, after: Instant, through: Instant, visitor: Callable[[Page], None]) -> None:
    """Reconcile everything in this process. Segments run in parallel, so `visitor` must be thread-safe."""
    check_slice(engine, after, through)
    count = segments(engine, most=16)

    def run(segment: int) -> None:
        for found in _pages(engine, (after, through), (segment, count)):
            visitor(found)

    all_of(engine.each_job(run, range(count)))
