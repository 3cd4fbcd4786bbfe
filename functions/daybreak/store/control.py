"""The stack's small shared state: the cursor, the zone registry, the switches and the records."""

import base64
import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from daybreak.core.instants import Instant
from daybreak.store.database import ABSENT, FORMAT, LAST, Database, Item, ItemKey, Put, get, put_own, reading

RecordKind = Literal["audit", "upgrade", "operation", "unreadable"]
_CURSOR: ItemKey = ("cursor", "cursor")
_SWITCHES: ItemKey = ("switches", "switches")
_AUDITED: ItemKey = ("cursor", "audited")


class Cursor(NamedTuple):
    at: Instant
    """Every slice up to here has its jobs."""
    settled: Instant
    """Every slice up to here has had its jobs finished."""
    retentions: dict[str, Instant]
    """Each ledger retention that the stack has had, in seconds, and until when rows were given it."""
    token: str
    tzdb: str | None = None
    ticked_at: Instant | None = None

    def kept_since(self, now: Instant, retention: int) -> Instant:
        """No row due after this can have expired. Raising the retention does not reach older rows."""
        earlier = (min(until, now - int(seconds)) for seconds, until in self.retentions.items())
        return max([now - retention, *earlier])


class Switches(NamedTuple):
    halted: bool = False
    shadow_until: Instant = 0


class ZoneEntry(NamedTuple):
    zone: str
    quarters: int = 0
    """A bit for each quarter-hour that a schedule has ever used."""
    tzdb: str | None = None
    """The release of the stored copy of this zone's rules."""
    token: str = ABSENT

    def occupies(self, minute: int) -> bool:
        return bool(self.quarters & quarter_bit(minute))


def quarter_bit(minute: int) -> int:
    """A quarter ends on its label, as a slice does: 08:46 to 09:00 is one."""
    return 1 << (minute + 14) // 15


def _item(key: ItemKey, values: dict[str, Any]) -> Item:
    return {"pk": key[0], "sk": key[1], "format": FORMAT} | values


def _zone_entry(item: Item) -> ZoneEntry:
    with reading(item, "zone entry"):
        return ZoneEntry(item["sk"], int(item["quarters"], 16), item.get("tzdb"), item["token"])


class Control:
    def __init__(self, database: Database) -> None:
        self._database = database

    def cursor(self) -> Cursor | None:
        item = get(self._database, "control", _CURSOR)
        if item is None:
            return None
        with reading(item, "cursor"):
            return Cursor(*(item[name] for name in Cursor._fields))

    def move_cursor(self, cursor: Cursor, expected_token: str) -> bool:
        put = Put("control", _item(_CURSOR, cursor._asdict()), expected_token)
        return put_own(self._database, put) is None

    def started_cursor(self, now: Instant, token: str) -> Cursor:
        """The cursor, which starts at the first save or tick."""
        while (cursor := self.cursor()) is None:
            self.move_cursor(Cursor(now, now, {}, token), ABSENT)
        return cursor

    def switches(self, consistent: bool = True) -> Switches:
        item = get(self._database, "control", _SWITCHES, consistent)
        if item is None:
            return Switches()
        with reading(item, "switch"):
            return Switches(item["halted"], item["shadow_until"])

    def switch(self, token: str, **values: Any) -> None:
        while True:
            old = get(self._database, "control", _SWITCHES)
            item = (old or _item(_SWITCHES, Switches()._asdict())) | values | {"token": token}
            if not put_own(self._database, Put("control", item, old["token"] if old else ABSENT)):
                return

    def zones(self) -> list[ZoneEntry]:
        entries = []
        for item in self._database.query("control", "zone"):
            try:
                entries.append(_zone_entry(item))
            except Exception:
                # Sweeping every quarter-hour of a zone whose entry is corrupt loses nothing.
                entries.append(ZoneEntry(item["sk"], -1))
        return entries

    def register(self, zone: str, token: str, quarters: int = 0, tzdb: str | None = None) -> ZoneEntry:
        """Add to a zone's entry. Nothing is ever taken out of the registry."""
        key = ("zone", zone)
        while True:
            item = get(self._database, "control", key)
            old = _zone_entry(item) if item else ZoneEntry(zone)
            new = old._replace(quarters=old.quarters | quarters, tzdb=tzdb or old.tzdb)
            values = {"quarters": f"{new.quarters:x}", "tzdb": new.tzdb, "token": token}
            if new == old or not self._database.put(Put("control", _item(key, values), old.token)):
                return new

    def zone_copy(self, zone: str) -> tuple[str, bytes] | None:
        """The release and TZif bytes that the stack last used for a zone."""
        item = get(self._database, "control", ("zonecopy", zone))
        if item is None:
            return None
        with reading(item, "zone copy"):
            return item["tzdb"], base64.b64decode(item["tzif"])

    def keep_zone_copy(self, zone: str, tzdb: str, tzif: bytes) -> None:
        values = {"tzdb": tzdb, "tzif": base64.b64encode(tzif).decode()}
        self._database.put(Put("control", _item(("zonecopy", zone), values)))

    def audited_through(self) -> Instant | None:
        item = get(self._database, "control", _AUDITED)
        return int(item["at"]) if item else None

    def mark_audited(self, through: Instant) -> None:
        self._database.put(Put("control", _item(_AUDITED, {"at": through})))

    def record(
        self, kind: RecordKind, name: str, body: dict[str, Any], expires: Instant | None = None
    ) -> None:
        item = _item((kind, name), {"body": json.dumps(body)})
        self._database.put(Put("control", item | {"expires": expires} if expires else item))

    def records(self, kind: RecordKind, prefix: str = "") -> Iterator[dict[str, Any]]:
        """In reverse order of name."""
        for item in self._database.query("control", kind, prefix or "!", prefix + LAST, True, page=50):
            with reading(item, "record"):
                body = json.loads(item["body"])
            yield body
