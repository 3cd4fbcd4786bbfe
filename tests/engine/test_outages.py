import pytest

from tests.rig import at


@pytest.mark.parametrize(
    ("missed", "outcomes"),
    [
        ("window", ["late", "late", "delivered"]),
        ("latest", ["superseded", "superseded", "delivered"]),
        ("all", ["delivered"] * 3),
        ("skip", ["late"] * 3),
    ],
)
def test_the_missed_run_policy_decides_after_an_outage(rig, missed, outcomes):
    rig.save("u", zone="UTC", missed=missed)
    rig.outage("06-01T00:01", "06-03T12:00")
    rig.until("06-04T10:00")
    assert [outcome for _, outcome in rig.ledger("u")] == [*outcomes, "delivered"]
    assert len(rig.sent()) == outcomes.count("delivered") + 1


def test_the_policy_is_applied_again_at_delivery(rig):
    rig.save("u", zone="UTC", window="1h")
    rig.cloud.concurrency["sns"] = 0
    rig.until("06-01T11:00")
    assert rig.ledger("u") == [("06-01", "claimed")]
    rig.cloud.concurrency["sns"] = 1
    rig.cloud.drain()
    assert (rig.ledger("u"), rig.sent()) == ([("06-01", "late")], [])


def test_a_year_long_outage_leaves_a_row_for_every_date(rig):
    rig.save("u", zone="Asia/Tokyo", time="12:00")
    rig.world.run_until(at("2027-06-01T03:50Z"))
    rig.until("2027-06-01T04:00Z")
    assert [outcome for _, outcome in rig.ledger("u")] == ["late"] * 365 + ["delivered"]


@pytest.mark.parametrize("offsets", [[-1, 899], [1], [0, 0, 0], [180, 3720], [-50, 0.01, 0.02, 700]])
def test_early_late_and_overlapping_ticks_send_once(either, offsets):
    either.save("u", zone="UTC", missed="skip")

    def unhurried(real, put):
        either.world.sleep(0.01)
        return real(put)

    either.intercept("database", "put", unhurried)
    for offset in offsets:
        either.world.at(at("06-01T09:00") + offset, lambda: either.cloud.start("tick"))
    either.world.run_until(at("06-01T12:00"))
    assert either.recipients() == ["u"]


def test_nothing_is_owed_from_before_the_save(start):
    rig = start("06-01T12:00")
    rig.save("u", zone="UTC", missed="all")
    rig.until("06-02T12:00")
    assert rig.sent() == [("06-02", "06-02T09:00")]


def test_periods_tile_over_a_short_day_and_a_coalesced_run(start):
    rig = start("03-06T00:00")
    rig.save("u", zone="America/New_York", missed="latest")
    rig.outage("03-09T00:00", "03-11T15:00")
    rig.until("03-12T15:00")
    periods = [(arrival.send.period_start, arrival.send.scheduled_at) for arrival in rig.receiver.arrivals]
    assert [at(end) - at(begin) for begin, end in periods[1:]] == [h * 3600 for h in (24, 23, 72, 24)]
    assert [begin for begin, _ in periods[1:]] == [end for _, end in periods[:-1]]
