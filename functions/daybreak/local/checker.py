"""Compares what was owed with the receiver and the ledger. It shares no logic with the sweep."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from daybreak.core.row import Row
from daybreak.local.expected import Debt, Expected, Save
from daybreak.local.receiver import Arrival, Receiver

Who = tuple[str, str]


class Breach(NamedTuple):
    kind: str
    """lost, doubled, early, stale, unowed or misreported."""
    user_id: str
    schedule: str
    logical_date: str
    detail: str


class Bounds(NamedTuple):
    swept_through: float
    """Everything owed by then must have a final row."""
    skew: float = 0
    """How far a worker's clock may be out."""
    stall: float = 0
    """How long a process may take between deciding and acting."""


class Verdict(NamedTuple):
    owed: int
    breaches: list[Breach]


def check(
    saves: Mapping[Who, Sequence[Save]],
    rows: Iterable[Row],
    receiver: Receiver,
    zone: Callable[[str], ZoneInfo],
    bounds: Bounds,
) -> Verdict:
    recorded = {(row.user_id or "", row.schedule or "", row.key.day.isoformat()): row for row in rows}
    seen: dict[tuple[str, str, str], list[Arrival]] = defaultdict(list)
    for arrival in receiver.arrivals:
        seen[arrival.send.user_id, arrival.send.schedule, arrival.send.logical_date].append(arrival)
    began = min((history[0].at for history in saves.values()), default=bounds.swept_through)
    first, last = (
        datetime.fromtimestamp(at, UTC).date() + timedelta(days)
        for at, days in ((began, -1), (bounds.swept_through, 2))
    )
    owed, breaches = 0, []
    for who, history in saves.items():
        expected = Expected(history, zone, first, last)
        for day in expected.days():
            name, debt = (*who, day.isoformat()), expected.debt(day)
            row, arrivals = recorded.pop(name, None), seen.pop(name, [])
            due = debt is not None and debt.since <= bounds.swept_through
            owed += due
            if due or row or arrivals:
                case = _Case(expected, day, debt, due, row, arrivals, receiver.turned_away, bounds)
                breaches += [Breach(kind, *name, detail) for kind, detail in case.breaches()]
    breaches += [Breach("unowed", *name, "no save names it") for name in sorted({*recorded, *seen})]
    return Verdict(owed, breaches)


class _Case(NamedTuple):
    expected: Expected
    day: date
    debt: Debt | None
    due: bool
    row: Row | None
    arrivals: list[Arrival]
    turned_away: Counter[str]
    bounds: Bounds

    def breaches(self) -> Iterator[tuple[str, str]]:
        row, arrivals, slack = self.row, self.arrivals, self.bounds.skew + self.bounds.stall
        debts = [*filter(None, [self.debt]), *self.expected.raced(self.day, slack)]
        yield from self._at_the_receiver([debt for debt in debts if debt.sendable])
        if row is None:
            yield ("misreported", "it arrived, and has no row") if arrivals else ("lost", "it has no row")
        elif row.reason == "withdrawn" and not self.due and not arrivals:
            return
        elif row.status in ("claimed", "sending") or row.reason == "withdrawn":
            yield "lost", f"its row was left {row.status}"
        elif bool(arrivals) != (row.status == "delivered") and row.status != "unknown":
            yield (
                "misreported" if arrivals else "lost",
                f"it arrived {len(arrivals)} times, and is {row.status}",
            )
        elif not debts:
            yield "unowed", f"it has a {row.status} row"
        elif not any(self._explains(row, debt) for debt in debts):
            yield "lost", f"nothing bears out {row.status}: {row.reason}"

    def _at_the_receiver(self, debts: list[Debt]) -> Iterator[tuple[str, str]]:
        arrivals, skew = self.arrivals, self.bounds.skew
        if len(arrivals) > 1:
            # A repeat is harmless only after a recorded doubt, under one key, where it is deduplicated.
            doubts = sum(entry.outcome == "unknown" for entry in self.row.log) if self.row else 0
            harmless = all(a.deduplicates and a.send.key == arrivals[0].send.key for a in arrivals)
            if not harmless or len(arrivals) > doubts + 1:
                yield "doubled", f"it arrived {len(arrivals)} times"
        for arrival in arrivals:
            if not debts:
                yield "unowed", "it arrived"
            elif all(arrival.at < debt.instant - skew for debt in debts):
                yield "early", f"by {min(debt.instant for debt in debts) - arrival.at:.0f} s"
            elif all(
                arrival.at >= debt.instant + debt.grace + 1 + skew + self.bounds.stall for debt in debts
            ):
                yield "stale", f"it arrived {arrival.at - debts[0].instant:.0f} s after its instant"

    def _explains(self, row: Row, debt: Debt) -> bool:
        closed = (row.finished_at or 0) + self.bounds.skew
        if row.status in ("delivered", "unknown"):
            return debt.sendable and row.attempts > 0
        if row.status == "failed" or row.reason == "nothing_to_send":
            return any(entry.detail == "injected" for entry in row.log) or str(row.key) in self.turned_away
        if row.status == "cancelled":
            return any(
                save.cancels
                or save.patch is None
                or save.patch.get("paused")
                or save.patch.get("paused_until")
                for save in self.expected.saves[debt.save + 1 :]
                if save.at <= closed + self.bounds.skew
            )
        if row.reason == "late":
            return closed > debt.instant + debt.grace
        if row.reason == "superseded":
            newer = (self.expected.debt(day) for day in self.expected.days() if day > self.day)
            return debt.rule["missed"] == "latest" and any(
                d and d.sendable and d.since <= closed for d in newer
            )
        return not debt.sendable
