"""MODELLED seconds to the last send, from the measured costs. See daybreak/report/capacity.py."""

from benchmarks.figures import figure
from daybreak.report.capacity import WARM, Measured, Quotas, drain_seconds


def run(measured):
    costs = Measured(**measured)
    figure("a million: one EventBridge schedule each, at 1,000 a second", 1_000_000 // 1000)
    for name, sends, quotas, targets in [
        ("a million: tables pre-warmed", 10**6, WARM, (180, 100)),
        ("a million: pre-warmed, batches of 30", 10**6, WARM._replace(batch=30), (None, None)),
        ("a million: only the ledger pre-warmed", 10**6, Quotas(ledger_writes=40_000), (180, 100)),
        ("a million: cold tables", 10**6, Quotas(), (None, None)),
        ("ten million: pre-warmed", 10**7, WARM, (None, None)),
        ("ten million: raised quotas", 10**7, Quotas(160_000, 80_000, 2000, 200, 1000, 30), (None, None)),
    ]:
        for punctual, target in zip((False, True), targets, strict=True):
            figure(
                name + ", punctual" * punctual, round(drain_seconds(sends, costs, quotas, punctual)), target
            )
