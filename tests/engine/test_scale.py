from collections import Counter

import pytest

from daybreak import Result
from tests.rig import at


def crowd(rig, count, prefix="", **fields):
    users = [f"{prefix}{number}" for number in range(count)]
    for user in users:
        rig.save(user, **{"zone": "UTC"} | fields)
    return sorted(users)


def test_a_small_job_finishes_inside_the_tick(rig):
    users = crowd(rig, 600)
    rig.until("06-01T08:59")
    before = rig.cloud.invocations["work"]
    rig.until("06-01T09:00")
    assert (rig.recipients(), rig.cloud.invocations["work"]) == (users, before)


def test_a_large_job_splits_and_survives_its_workers_dying(start):
    rig = start(page=10, part=20)
    users = crowd(rig, 3000)
    claims = Counter()

    def dying(real, put):
        claims[put.table] += 1
        if put.table == "ledger" and put.item["status"] == "claimed" and claims["ledger"] % 301 == 0:
            rig.world.crash()
        return real(put)

    rig.intercept("database", "put", dying)
    rig.until("06-01T11:00")
    assert rig.recipients() == users
    assert rig.cloud.invocations["work"] > 100
    assert rig.cloud.longest_chain <= 8


def test_a_failing_zone_delays_no_other(rig):
    crowd(rig, 50, "bogota", zone="America/Bogota")
    lima = crowd(rig, 50, "lima", zone="America/Lima")

    def broken(real, zone, *args):
        rig.world.sleep(30 if zone == "America/Bogota" else 0)
        return 1 / 0 if zone == "America/Bogota" else real(zone, *args)

    restore = rig.intercept("database", "query_due", broken)
    rig.cloud.run_until(at("06-01T14:00") + 1)
    assert rig.recipients() == lima
    rig.until("06-01T15:00")
    assert rig.engine.observer.highest["CursorLagSeconds"] > 3600
    restore()
    rig.until("06-01T16:00")
    assert len(rig.recipients()) == len(set(rig.recipients())) == 100


@pytest.mark.parametrize("backend", ["memory", "moto"])
def test_punctual_mode_claims_ahead_and_sends_on_the_minute(start, backend):
    rig = start("06-01T07:00", backend, punctual=True)
    rig.save("u", zone="UTC", time="07:50")
    rig.until("06-01T07:49")
    assert (rig.ledger("u"), rig.sent()) == ([("06-01", "claimed")], [])
    rig.until("06-01T08:00")
    assert rig.sent() == [("06-01", "06-01T07:50")]


@pytest.mark.parametrize(
    ("changes", "sent"),
    [
        ([{"time": "07:48"}], "07:48"),
        ([{"time": "07:58"}], "07:58"),
        ([{"time": "18:05"}], "18:05"),
        ([{"time": "07:00"}], "07:46"),
        ([{"paused": True}], None),
        ([{"paused": True}, {"paused": False}], "07:50"),
        ([{"paused": True}, {"paused": False, "time": "12:00"}], "12:00"),
        ([{"time": "07:55", "queued": "cancel"}], "07:55"),
    ],
)
def test_a_change_after_a_claim_ahead_is_honoured_without_losing_the_date(start, changes, sent):
    rig = start(punctual=True)
    rig.save("u", zone="UTC", time="07:50")
    rig.until("06-01T07:46")
    for change in changes:
        rig.save("u", **change)
    rig.until("06-01T23:00")
    assert rig.sent() == ([("06-01", f"06-01T{sent}")] if sent else [])


def provider_that_takes(rig, rate):
    taken = Counter()

    def provider(channel, send):
        if channel == "email":
            taken[int(rig.world.time)] += 1
            if taken[int(rig.world.time)] > rate:
                return Result.throttled()
        rig.world.sleep(0.1)
        return Result.delivered()

    rig.receiver.provider = provider
    return taken


def test_fifty_thousand_emails_at_fourteen_a_second(start):
    rig = start(rates={"email": 14})
    rig.cloud.audits = False
    users = crowd(rig, 50_000, channel="email", address="u@example.com")
    rig.save("fast", zone="UTC", time="09:15", channel="webhook")
    taken = provider_that_takes(rig, 14)
    rig.until("06-01T11:00")
    assert rig.recipients() == sorted([*users, "fast"])
    assert len(users) / (rig.receiver.arrivals[-1].at - at("06-01T09:00")) >= 0.9 * 14
    assert max(taken.values()) <= 15
    assert rig.sent("fast") == [("06-01", "06-01T09:15")]
    assert {row.attempts for row in rig.engine.ledger.everything()} == {1}
    assert sum(rig.engine.queues.depth("dead-delivery")) == 0
    assert rig.cloud.longest_chain < 16


def test_throttling_with_no_rate_set_uses_no_attempts_and_no_dead_letters(rig):
    users = crowd(rig, 1500, channel="email", address="u@example.com")
    provider_that_takes(rig, 2)
    rig.until("06-01T15:00")
    assert rig.recipients() == users
    assert {row.attempts for row in rig.engine.ledger.everything()} == {1}
    assert sum(rig.engine.queues.depth("dead-delivery")) == 0


def test_what_the_rate_cannot_reach_in_time_is_skipped_on_record(start):
    rig = start(rates={"sns": 0.1})
    crowd(rig, 300, window="30m")
    rig.until("06-01T11:00")
    outcomes = Counter(row.reason or row.status for row in rig.engine.ledger.everything())
    assert outcomes == {"delivered": len(rig.sent()), "late": 300 - len(rig.sent())}
    assert 162 <= len(rig.sent()) <= 181


def test_the_spread_is_the_same_for_a_user_every_day(start):
    rig = start(spread=3600)
    users = crowd(rig, 60)
    rig.until("06-02T12:00")
    times = [{when[6:] for _, when in rig.sent(user)} for user in users]
    assert all(len(found) == 1 for found in times)
    assert len(minutes := set().union(*times)) > 25
    assert "09:00" <= min(minutes) <= max(minutes) <= "10:00"
    assert len(rig.sent()) == 120
