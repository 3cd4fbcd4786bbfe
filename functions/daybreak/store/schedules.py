"""Schedules: the newest version in one table, and the versions it replaced in another."""

import json
from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache

from daybreak.core import recurrence
from daybreak.core.errors import Unreadable
from daybreak.core.instants import Instant
from daybreak.core.keys import ScheduleKey, digest
from daybreak.core.rule import MISSED_POLICIES, Rule
from daybreak.core.schedule import CHANNELS, Version
from daybreak.core.wallclock import FOLD_POLICIES, GAP_POLICIES, MINUTES_A_DAY, label
from daybreak.store.database import ABSENT, FORMAT, LAST, Database, Item, Put, get, put_own, reading

HASH_DIGITS = 24
_OPTIONAL = ("channel", "address", "payload", "by", "why", "cancels", "fallback_zone")


@lru_cache(maxsize=4096)
def _encode_rule(rule: Rule) -> str:
    """Every field is written, so that a stored rule does not depend on a release's defaults."""
    values = rule._replace(exclude=sorted(rule.exclude))  # type: ignore[arg-type]
    return json.dumps(values, default=date.isoformat, separators=(",", ":"))


@lru_cache(maxsize=4096)
def _decode_rule(text: str) -> Rule:
    rule = Rule(*json.loads(text))
    rule = rule._replace(
        start=date.fromisoformat(str(rule.start)),
        exclude=frozenset(date.fromisoformat(str(day)) for day in rule.exclude),
        paused_until=date.fromisoformat(str(rule.paused_until)) if rule.paused_until else None,
        window=int(rule.window),
        zone=str(rule.zone),
    )
    known = rule.gap in GAP_POLICIES and rule.fold in FOLD_POLICIES and rule.missed in MISSED_POLICIES
    if not known or not isinstance(rule.minute, int) or not 0 <= rule.minute < MINUTES_A_DAY:
        raise ValueError("not a rule")
    recurrence.parse(rule.rrule, rule.start)
    return rule


def _encode(version: Version, pk: str, sk: str, token: str) -> Item:
    item: Item = {
        "pk": pk,
        "sk": sk,
        "format": FORMAT,
        "token": token,
        "user_id": version.user_id,
        "schedule": version.name,
        "version": version.number,
        "saved_at": version.saved_at,
        "rule": _encode_rule(version.rule),
        "action": version.action,
    }
    return item | {name: value for name in _OPTIONAL if (value := getattr(version, name))}


def decode(item: Item) -> Version:
    """Read a table item, or the part of it that the due index holds."""
    with reading(item, "schedule"):
        if item.get("channel", CHANNELS[0]) not in CHANNELS:
            raise ValueError("not a channel")
        return Version(
            str(item["user_id"]),
            str(item["schedule"]),
            int(item["version"]),
            int(item["saved_at"]),
            _decode_rule(item["rule"]),
            action=item.get("action", "created"),
            **{name: item[name] for name in _OPTIONAL if name in item},
        )


def key_of(item: Item) -> ScheduleKey:
    return ScheduleKey(item["pk"], item["sk"])


class Schedules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def items(self, keys: Iterable[ScheduleKey]) -> dict[ScheduleKey, Item]:
        """Undecoded, so that one corrupt item cannot fail the read of the others."""
        found = self._database.get_many("schedules", list(dict.fromkeys(keys)))
        return {ScheduleKey(*key): item for key, item in found.items()}

    def item(self, key: ScheduleKey) -> Item | None:
        return get(self._database, "schedules", key)

    def head(self, key: ScheduleKey) -> Version | None:
        item = self.item(key)
        return decode(item) if item else None

    def of_user(self, user: str) -> list[Version]:
        return sorted(
            (decode(item) for item in self._database.query("schedules", user)), key=lambda v: v.name
        )

    def earlier(self, head: Version) -> Iterator[Version]:
        """The versions before `head`, newest first."""
        if head.number > 1:
            user, name = head.key
            high = f"{name}#{head.number - 1:010}"
            yield from map(decode, self._database.query("versions", user, f"{name}#", high, True, page=10))

    def last_kept_number(self, key: ScheduleKey) -> int:
        items = self._database.query("versions", key.user, f"{key.name}#", f"{key.name}#{LAST}", True, page=1)
        return next((int(item["sk"].partition("#")[2]) for item in items), 0)

    def since(self, head: Version, instant: Instant) -> list[Version]:
        """The versions in force from an instant on, oldest first. Usually this needs no read."""
        versions = [head]
        if head.saved_at >= instant:
            for version in self.earlier(head):
                versions.append(version)
                if version.saved_at < instant:
                    break
        return versions[::-1]

    def save_if_unchanged(self, new: Version, old_item: Item | None, token: str, also: list[Put]) -> bool:
        """Replace `old_item` with a new version, and write `also` in the same transaction."""
        key = new.key
        item = _encode(new, *key, token)
        if not new.deleted and not new.rule.dormant:
            slot = f"{label(new.rule.minute)}#{digest(key.user + key.name, HASH_DIGITS)}"
            item |= {"zone": new.rule.zone, "slot": slot}
        puts = [Put("schedules", item, old_item["token"] if old_item else ABSENT), *also]
        if old_item:
            try:
                old = decode(old_item)
            except Unreadable:
                pass  # Saving a corrupt schedule again is how it is repaired.
            else:
                puts.append(Put("versions", _encode(old, key.user, f"{key.name}#{old.number:010}", token)))
        return put_own(self._database, puts[0]) is None if len(puts) == 1 else self._database.put_all(puts)

    def erase(self, user: str) -> int:
        """Remove a user's schedules, then their versions. Returns how many schedules there were."""
        heads = list(self._database.query("schedules", user))
        for item in heads:
            self._database.delete("schedules", (user, item["sk"]))
        for item in list(self._database.query("versions", user, high=LAST)):
            self._database.delete("versions", (user, item["sk"]))
        return len(heads)
