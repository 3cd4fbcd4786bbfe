import json
from itertools import permutations

import pytest

from daybreak import Conflict, NotFound
from daybreak.core.keys import ScheduleKey
from tests.rig import at


def test_an_edit_does_not_fire_retroactively(rig):
    rig.save("u", zone="UTC", rrule="FREQ=WEEKLY;BYDAY=FR", time="11:30", start="2026-01-02", missed="latest")
    rig.until("06-04T22:00")
    rig.save("u", time="11:00")
    rig.until("06-06T00:00")
    assert rig.sent() == [("06-05", "06-05T11:00")]


def test_an_edit_leaves_no_old_wakeup(rig):
    rig.save("u", zone="UTC", time="23:00")
    rig.until("06-01T14:00")
    assert [missed.logical_date for missed in rig.save("u", time="05:00").missed] == ["2026-06-01"]
    rig.until("06-02T12:00")
    assert rig.ledger("u") == [("06-01", "late"), ("06-02", "delivered")]
    assert rig.sent() == [("06-02", "06-02T05:00")]


def test_a_date_already_sent_is_not_sent_again_further_west(either):
    either.world.run_until(at("06-01T06:00"))
    either.save("u", zone="Europe/Berlin")
    either.until("06-01T08:00")
    before = either.rows("u")
    either.save("u", zone="Europe/Lisbon", time="09:30")
    either.until("06-01T10:00")
    assert either.sent() == [("06-01", "06-01T07:00")]
    assert either.rows("u") == before


@pytest.mark.parametrize(
    ("origin", "destination"),
    [
        *permutations(["America/Los_Angeles", "Asia/Tokyo"]),
        *permutations(["Pacific/Kiritimati", "Pacific/Pago_Pago"]),
    ],
)
@pytest.mark.parametrize("hour", [0, 3, 16, 18, 19, 20, 23])
def test_travel_gives_each_date_exactly_one_row(rig, origin, destination, hour):
    rig.save("u", zone=origin)
    rig.until(f"06-03T{hour:02}:00")
    rig.save("u", zone=destination)
    rig.until("06-07T00:00")
    days = [int(day[3:]) for day, _ in rig.ledger("u")]
    assert days == list(range(days[0], days[-1] + 1))
    assert days[0] <= 2 and days[-1] >= 6  # noqa: PT018
    assert sorted(day for day, _ in rig.sent()) == [day for day, how in rig.ledger("u") if how == "delivered"]


def test_resuming_owes_nothing_from_the_pause(rig):
    rig.save("u", zone="UTC", rrule="FREQ=WEEKLY;BYDAY=FR", time="18:00", missed="all")
    rig.until("06-05T15:00")
    rig.client.pause("u")
    rig.until("06-08T10:00")
    rig.client.resume("u")
    rig.until("06-13T00:00")
    assert rig.ledger("u") == [("06-12", "delivered")]


def test_a_pause_until_a_date_ends_by_itself(rig):
    rig.save("u", zone="Asia/Tokyo", time="10:00")
    rig.client.pause("u", until="2026-06-03")
    rig.until("06-03T12:00")
    assert rig.sent() == [("06-03", "06-03T01:00")]


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (lambda client: client.save("u", time="10:00"), "delivered"),
        (lambda client: client.save("u", time="10:00", queued="cancel"), "edited"),
        (lambda client: client.pause("u"), "paused"),
        (lambda client: client.delete("u"), "deleted"),
    ],
)
@pytest.mark.parametrize("claimed", [True, False])
def test_queued_work_is_listed_then_kept_or_cancelled(rig, change, outcome, claimed):
    rig.save("u", zone="UTC", time="08:50")
    rig.cloud.concurrency["sns"] = 0
    rig.until("06-01T09:01" if claimed else "06-01T08:55")
    assert [row.logical_date for row in change(rig.client).queued] == ["2026-06-01"]
    rig.cloud.concurrency["sns"] = 1
    rig.cloud.poll_all()
    rig.until("06-01T12:00")
    assert rig.ledger("u") == [("06-01", outcome)]
    assert len(rig.sent()) == (outcome == "delivered")


def test_a_save_minutes_ahead_is_sent_although_the_index_lags(rig):
    rig.until("06-01T08:58")
    rig.engine.database.index_lag = lambda: 600
    rig.save("u", zone="UTC")
    rig.until("06-01T10:00")
    assert rig.sent() == [("06-01", "06-01T09:00")]


def test_concurrent_edits_cannot_overwrite_each_other(either):
    either.save("u", zone="UTC")

    def someone_else_first(real, puts):
        restore()
        either.save("u", time="07:00")
        return real(puts)

    restore = either.intercept("database", "put_all", someone_else_first)
    with pytest.raises(Conflict):
        either.save("u", zone="Asia/Tokyo")
    with pytest.raises(Conflict, match="version 2"):
        either.save("u", zone="Asia/Tokyo", if_version=1)
    saved = either.client.get("u")
    assert (saved.zone, saved.time, saved.version) == ("UTC", "07:00", 2)


def test_only_real_changes_make_versions_and_records(rig):
    rig.save("u", zone="UTC", payload={"a": 1, "b": 2})
    assert rig.save("u", zone="utc", time="9:00 AM", payload={"b": 2, "a": 1}).action == "unchanged"
    assert not rig.save("u", time="10:00", dry_run=True).applied
    rig.until("06-02T00:00")
    rig.save("u", time="08:00", by="support", why="asked")
    newest, oldest = rig.client.changes("u")
    assert (newest.version, newest.at, newest.by, newest.why) == (
        2,
        "2026-06-02T00:00:00Z",
        "support",
        "asked",
    )
    assert newest.changed == {"time": {"old": "09:00", "new": "08:00"}}
    assert (oldest.action, rig.client.get("u").start) == ("created", "2026-06-01")


def test_a_move_shows_both_rules_and_publishes_an_event(rig):
    rig.save("u", zone="America/Los_Angeles")
    rig.save("u", payload=1)
    rig.until("06-01T18:00")
    change = rig.save("u", zone="Asia/Tokyo")
    assert [row.scheduled_at for row in change.old_next] == [f"2026-06-0{d}T16:00:00Z" for d in range(2, 7)]
    assert [row.scheduled_at for row in change.new_next] == [f"2026-06-0{d}T00:00:00Z" for d in range(2, 7)]
    rig.until("06-01T19:00")
    (event,) = rig.engine.events.events
    assert (event["user_id"], event["old_zone"], event["zone"]) == ("u", "America/Los_Angeles", "Asia/Tokyo")
    assert [moved["logical_date"] for moved in event["dates"]] == [f"2026-06-0{d}" for d in range(2, 7)]


def test_erasing_leaves_nothing_that_names_the_user_and_doubles_no_date(rig):
    rig.save("somebody", zone="UTC", address="home@example.com")
    rig.until("06-09T10:00")
    rig.save("somebody", time="08:00")
    assert rig.client.erase("somebody", dry_run=True) == rig.client.erase("somebody")
    stored = json.dumps([list(table.values()) for table in rig.engine.database.items.values()])
    assert "somebody" not in stored
    assert "home@" not in stored
    with pytest.raises(NotFound):
        rig.client.explain("somebody", "2026-06-09")
    rig.save("somebody", zone="UTC", time="11:00")
    rig.until("06-10T12:00")
    assert [day for day, _ in rig.sent()] == [f"06-{day:02}" for day in range(1, 11)]


def test_a_corrupt_schedule_is_mended_by_saving_it_again(rig):
    rig.save("u", zone="UTC")
    rig.engine.database.items["schedules"][ScheduleKey.of("u", "daily")]["rule"] = "junk"
    rig.save("u", zone="UTC")
    rig.until("06-01T10:00")
    assert rig.recipients() == ["u"]


def test_clearing_the_date_ends_a_pause_but_not_one_that_had_no_date(rig):
    rig.save("back", zone="UTC", paused_until="2026-06-05")
    rig.save("gone", zone="UTC", paused=True)
    for user in ("back", "gone"):
        rig.save(user, paused_until=None)
    rig.until("06-01T10:00")
    assert rig.recipients() == ["back"]


def test_periods_tile_when_travel_puts_a_date_before_the_one_it_follows(rig):
    rig.save("u", zone="America/Los_Angeles", time="23:00", start="2026-01-01")
    rig.until("06-02T06:30")
    rig.save("u", zone="Europe/London", time="06:00")
    rig.until("06-03T12:00")
    assert [(a.send.period_start[5:13], a.send.scheduled_at[5:13]) for a in rig.receiver.arrivals[1:]] == [
        ("06-01T06", "06-02T06"),
        ("06-02T05", "06-02T05"),
        ("06-02T06", "06-03T05"),
    ]
