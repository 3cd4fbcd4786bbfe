"""Durable jobs. A job is deleted only when it is done, so a crash can repeat work but not drop it."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from daybreak.core.instants import Instant
from daybreak.store.database import ABSENT, FORMAT, LAST, Database, Item, Put, get, put_own, reading

Kind = Literal["sweep", "zone", "audit", "edit", "recheck", "parked"]

# Jobs are listed in this order. Parked ones come last, by due time, so those not yet due are not read.
_RANK: dict[Kind, int] = {"sweep": 1, "zone": 2, "audit": 3, "edit": 4, "recheck": 5, "parked": 6}
_PK = "job"


class Job(NamedTuple):
    id: str
    kind: Kind
    state: dict[str, Any]
    due: Instant = 0
    """Nobody drives it before this. A worker holds a job by moving it forward."""
    token: str = "new"

    @classmethod
    def new(cls, kind: Kind, name: str, state: dict[str, Any], due: Instant = 0) -> "Job":
        when = f"{due:011}#" if kind == "parked" else ""
        return cls(f"{_RANK[kind]}{kind}#{when}{name}", kind, state, due)

    def put(self, expect: str = ABSENT) -> Put:
        item = {"pk": _PK, "sk": self.id, "format": FORMAT, "kind": self.kind, "token": self.token}
        return Put("control", item | {"due": self.due, "state": json.dumps(self.state)}, expect)


def decode(item: Item) -> Job:
    with reading(item, "job"):
        if item["kind"] not in _RANK:
            raise ValueError("not a kind of job")
        return Job(item["sk"], item["kind"], dict(json.loads(item["state"])), int(item["due"]), item["token"])


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, job: Job) -> None:
        """A job with this id that is already under way is left as it is."""
        self._database.put(job.put())

    def get(self, job_id: str) -> Job | None:
        item = get(self._database, "control", (_PK, job_id))
        return decode(item) if item else None

    def replace(self, job: Job, expected_token: str) -> bool:
        return put_own(self._database, job.put(expected_token)) is None

    def finish(self, job: Job) -> None:
        self._database.delete("control", (_PK, job.id), job.token)

    def of_kind(self, kind: Kind) -> Iterator[Item]:
        return self._database.query("control", _PK, f"{_RANK[kind]}", f"{_RANK[kind]}{LAST}")

    def open(self, parked_through: Instant | None = None) -> Iterator[Item]:
        """Every job, or with `parked_through` all but those parked beyond it. Undecoded."""
        high = LAST if parked_through is None else Job.new("parked", LAST, {}, parked_through).id
        return self._database.query("control", _PK, high=high)
