from collections import Counter

import pytest

from daybreak.engine import claims
from daybreak.engine.changes import Editor
from daybreak.engine.settings import Settings
from daybreak.local.population import population
from daybreak.local.simulation import Scenario, simulate
from daybreak.store import ledger
from daybreak.store.database import ANY, Put
from tests.rig import at

START, END = at("03-07T00:00"), at("03-10T00:00")


def run(seed, users=150, audits=True):
    rates = {"email": 0.5} if seed % 3 == 0 else {}
    settings = Settings(punctual=bool(seed % 2), page=10, part=20, rates=rates)
    scenario = Scenario(START, END, settings, seed=seed, audits=audits)
    return simulate(
        population(seed, users, START, END), scenario, lambda line, error: pytest.fail(str(error))
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_promises_hold_under_faults(seed):
    outcome = run(seed)
    assert outcome.verdict.breaches == []
    assert outcome.verdict.owed > 300
    assert len(outcome.injected) >= 18
    assert outcome.cloud.longest_chain < 16
    assert {kind for _, kind in outcome.cloud.engine.observer.problems} <= {"Injected", "DaybreakError"}


def test_a_seed_repeats_its_run():
    one, again, other = run(5, 40), run(5, 40), run(7, 40)
    assert (one.rows, one.injected) == (again.rows, again.injected)
    assert one.injected != other.injected


def no_condition_on_the_claim(monkeypatch):
    monkeypatch.setattr(ledger, "ABSENT", ANY)


def no_second_enqueue(monkeypatch):
    real = claims.claim_one

    def claim_one(engine, due, row, switches):
        return None if engine.ledger.get(due.key) else real(engine, due, row, switches)

    monkeypatch.setattr(claims, "claim_one", claim_one)


def no_lease_token(monkeypatch):
    def put(table, item, expect):
        return Put(table, item, expect if expect == ledger.ABSENT else ANY)

    monkeypatch.setattr(ledger, "Put", put)


def no_edit_job(monkeypatch):
    monkeypatch.setattr(Editor, "_job", lambda self, plan: (None, False))


@pytest.mark.parametrize(
    ("remove", "breach"),
    [
        (no_condition_on_the_claim, "doubled"),
        (no_second_enqueue, "lost"),
        (no_lease_token, "doubled"),
        (no_edit_job, "lost"),
    ],
)
def test_the_checker_catches_a_missing_safeguard(monkeypatch, remove, breach):
    """The audit is off, since it would mend a claim that was never enqueued."""
    assert run(5, audits=False).verdict.breaches == []
    remove(monkeypatch)
    assert Counter(found.kind for found in run(5, audits=False).verdict.breaches)[breach] > 0


def test_the_checker_catches_a_send_that_is_early_or_stale():
    def shifted(seconds):
        def prepare(cloud):
            cloud.world.now = lambda: cloud.world.time + seconds

        found = simulate(population(1, 20, START, END, 0.001), Scenario(START, END), print, prepare)
        return {breach.kind for breach in found.verdict.breaches}

    assert "early" in shifted(1000)
    assert "stale" in shifted(-30_000)
