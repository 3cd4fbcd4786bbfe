"""The ledger: one row per occurrence, changed only by writes that name the row they replace."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from daybreak.core.errors import Unreadable
from daybreak.core.instants import DAY, Instant
from daybreak.core.keys import Key
from daybreak.core.row import FINAL, FRESH, Entry, Row
from daybreak.store.database import (
    ABSENT,
    FORMAT,
    LAST,
    Database,
    Item,
    ItemKey,
    Put,
    put_own,
    reading,
    scan_pages,
)

MARKER_LIFE = 5 * DAY
_STORED = Row._fields[1:]
_STATUSES = {"claimed", "sending", *FINAL}


def _item_key(key: Key) -> ItemKey:
    return key.user, f"{key.day.isoformat()}#{key.name}"


def _key(item: Item) -> Key:
    day, name = item["sk"].split("#")
    return Key(item["pk"], name, date.fromisoformat(day))


def _encode(row: Row) -> Item:
    item: Item = {name: value for name, value in zip(_STORED, row[1:], strict=True) if value}
    item["pk"], item["sk"] = _item_key(row.key)
    item["format"] = FORMAT
    if row.log:
        item["log"] = [list(entry) for entry in row.log]
    return item


def decode(item: Item) -> Row:
    with reading(item, "ledger row"):
        values = {name: item[name] for name in _STORED if name in item}
        if "log" in values:
            values["log"] = tuple(Entry(*entry) for entry in values["log"])
        if values["status"] not in _STATUSES:
            raise ValueError("not a status")
        return Row(_key(item), **values)


def readable(items: Iterable[Item]) -> Iterator[Row]:
    """For listings, which one corrupt row must not stop. The audit is what reports it."""
    for item in items:
        with suppress(Unreadable):
            yield decode(item)


def marker(row: Row, now: Instant) -> Row:
    """What stands in for an erased row: it names nobody, and stops the date from being claimed again."""
    return Row(row.key, "cancelled", reason="erased", finished_at=now, expires=now + MARKER_LIFE)


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, row: Row) -> Row | None:
        """Write a row if its date has none. Returns the row that was already there."""
        put = Put("ledger", _encode(row), ABSENT)
        refused = self._database.put(put) if row.token == FRESH else put_own(self._database, put)
        return decode(refused.found) if refused and refused.found else None

    def replace(self, row: Row, expected_token: str) -> Row | None:
        """Write `row` over the one with that token. Returns `row` itself, or what was there instead."""
        refused = put_own(self._database, Put("ledger", _encode(row), expected_token))
        if refused is None:
            return row
        return decode(refused.found) if refused.found else None

    def remove_if_unchanged(self, row: Row) -> bool:
        refused = self._database.delete("ledger", _item_key(row.key), row.token)
        return refused is None or refused.found is None

    def items(self, keys: Iterable[Key], consistent: bool = True) -> dict[Key, Item]:
        found = self._database.get_many("ledger", [_item_key(key) for key in dict.fromkeys(keys)], consistent)
        return {_key(item): item for item in found.values()}

    def get(self, key: Key) -> Row | None:
        item = self.items([key]).get(key)
        return decode(item) if item else None

    def of_user(self, user: str, first: str = "!", last: str = LAST, page: int = 100) -> Iterator[Row]:
        """Newest first. The bounds are dates, or positions from `position`."""
        if first <= last:
            yield from readable(self._database.query("ledger", user, first, last + LAST, True, page))

    def everything(self, segment: int = 0, segments: int = 1) -> Iterator[Row]:
        for items in scan_pages(self._database, "ledger", segment, segments):
            yield from readable(items)

    @staticmethod
    def position(row: Row) -> str:
        return _item_key(row.key)[1]
