"""Every live schedule, as a file that imports back unchanged."""

import csv
import json
from collections.abc import Iterator
from typing import Any, TextIO

from daybreak.core.errors import Unreadable
from daybreak.core.fields import FIELDS
from daybreak.core.schedule import Version
from daybreak.engine.context import Engine
from daybreak.files import cells, columns
from daybreak.store import schedules
from daybreak.store.database import scan_pages


class Heads:
    """The stack's live schedules, counting those that cannot be read."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.unreadable = 0

    def __iter__(self) -> Iterator[Version]:
        for items in scan_pages(self._engine.database, "schedules"):
            for item in items:
                try:
                    head = schedules.decode(item)
                except Unreadable:
                    self.unreadable += 1
                else:
                    if not head.deleted:
                        yield head


def write(heads: Heads, out: TextIO, as_json: bool) -> int:
    writer, count = csv.writer(out, quoting=csv.QUOTE_ALL), 0
    if not as_json:
        writer.writerow(["user_id", "schedule", *FIELDS, columns.MARKER])
    for head in heads:
        count += 1
        if as_json:
            out.write(json.dumps(head.fields()) + "\n")
        else:
            values = head.fields() | {"payload": head.payload}
            writer.writerow([*(_cell(values[name]) for name in ("user_id", "schedule", *FIELDS)), 1])
    return count


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return cells.guarded(" ".join(value) if isinstance(value, list) else value or "")
