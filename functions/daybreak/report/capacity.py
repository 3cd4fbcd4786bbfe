"""A model of how long AWS takes to drain a crowd. The costs are measured; all else is stated here."""

import json
from importlib.resources import files
from typing import NamedTuple

LATENCY = {"read": 0.005, "write": 0.010, "queue": 0.020, "invoke": 0.020, "provider": 0.100}
"""Assumed, in seconds."""

FIRST_POLLERS, MORE_A_SECOND = 5, 300 / 60
"""How Lambda scales on a queue."""

_THREADS, _STEP = 32, 0.1


class Measured(NamedTuple):
    """For one delivered send, as `make bench` found it."""

    write_units: float
    read_units: float
    sqs_requests: float
    row_bytes: float
    log_bytes: float
    sweep_cpu: float
    deliver_cpu: float
    cold_start: float

    @classmethod
    def recorded(cls) -> "Measured":
        return cls(**json.loads(files(__package__).joinpath("measured.json").read_text()))

    def sweep_seconds(self) -> float:
        """One worker's time for a claim. Its threads overlap their waits, but share one processor."""
        return self.sweep_cpu + (LATENCY["write"] + LATENCY["queue"] / 10) / _THREADS

    def batch_seconds(self, batch: int) -> float:
        waits = LATENCY["invoke"] + 2 * LATENCY["read"] + 2 * LATENCY["write"] + LATENCY["provider"]
        return waits + batch * self.deliver_cpu


class Quotas(NamedTuple):
    """A new stack, in an account with default quotas."""

    ledger_writes: float = 4000
    schedule_reads: float = 12_000
    lambdas: int = 1000
    sweepers: int = 200
    deliverers: int = 500
    batch: int = 10


WARM = Quotas(ledger_writes=40_000, schedule_reads=40_000)


def drain_seconds(sends: int, measured: Measured, quotas: Quotas, punctual: bool = False) -> float:
    """From the instant to the last send. Tables keep their starting capacity; AWS would grow it."""

    def running(since: float, most: int) -> float:
        return min(most, FIRST_POLLERS + MORE_A_SECOND * since) if since >= 0 else 0

    # The tick is cold, and its workers are cold after it. Delivery is cold in either mode.
    sweeps_from, sends_from = 2 * measured.cold_start, (1 if punctual else 2) * measured.cold_start
    ahead = min(quotas.ledger_writes, quotas.sweepers / measured.sweep_seconds()) * 840 if punctual else 0
    claimed, sent, now = min(sends, ahead), 0.0, 0.0
    while sent < sends:
        now += _STEP
        sweepers = running(now - sweeps_from, quotas.sweepers) if claimed < sends else 0
        deliverers = min(running(now - sends_from, quotas.deliverers), quotas.lambdas - sweepers)
        claims = sweepers / measured.sweep_seconds()
        deliveries = min(
            deliverers * quotas.batch / measured.batch_seconds(quotas.batch), quotas.schedule_reads
        )
        deliveries = min(deliveries, (claimed - sent) / _STEP)
        share = min(1, quotas.ledger_writes / (claims + 2 * deliveries or 1))
        claimed = min(sends, claimed + share * claims * _STEP)
        sent = claimed if claimed - sent < 1e-6 else sent + share * deliveries * _STEP
    return now + measured.batch_seconds(quotas.batch) if sends else 0
