"""What travels on the queues. Messages hold hashed keys, and nothing that names a person."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from daybreak.core.errors import Unreadable
from daybreak.core.keys import Key
from daybreak.core.schedule import CHANNELS
from daybreak.store.database import FORMAT, reading

MAX_HOPS = 10
"""Lambda drops a chain of about 16 invocations. Work that has come this far waits for a tick."""


class Ticket(NamedTuple):
    """A request to look at one ledger row. The row and the schedule decide what happens."""

    key: Key
    channel: str
    at: float = 0
    """There is no point in looking before this."""
    touched: bool = False
    """The row is no longer a fresh claim, so reading it is cheaper than guessing."""
    booked: bool = False
    """`at` is its place in a rate-limited channel's line."""
    seen: str | None = None
    """The token of a lease that had expired when this ticket was written."""

    def body(self, hop: int) -> str:
        marks = {name: value for name in ("touched", "booked", "seen") if (value := getattr(self, name))}
        return json.dumps(
            {"format": FORMAT, "key": str(self.key), "channel": self.channel, "hop": hop} | marks
        )


def _fields(body: str) -> dict[str, Any]:
    try:
        return dict(json.loads(body))
    except (TypeError, ValueError, RecursionError):
        raise Unreadable("a message is not a JSON object") from None


def read_ticket(body: str) -> tuple[Ticket, int]:
    fields = _fields(body)
    with reading(fields, "message"):
        if fields["channel"] not in CHANNELS:
            raise ValueError("not a channel")
        marks = {name: fields[name] for name in ("touched", "booked", "seen") if name in fields}
        return Ticket(Key.parse(fields["key"]), fields["channel"], **marks), int(fields["hop"])


def work_body(job_ids: Sequence[str], hop: int) -> str:
    return json.dumps({"format": FORMAT, "jobs": job_ids, "hop": hop})


def read_work(body: str) -> tuple[list[str], int]:
    fields = _fields(body)
    with reading(fields, "message"):
        return [str(job_id) for job_id in fields["jobs"]], int(fields["hop"])
