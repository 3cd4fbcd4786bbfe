from itertools import count

import pytest

from daybreak import InputError, Result
from daybreak.engine import audit, operations, reconcile, repair
from daybreak.engine.repair import Order
from tests.rig import at

ORDER = Order("operator")
ANYWAY = Order("operator", ignore_window=True)


def lose_the_jobs(rig, start, end):
    """The tick writes its jobs and moves the cursor, and the jobs are deleted before it can drive them."""
    rig.until(start)

    def deleted_behind_its_back(real, put):
        refused = real(put)
        if put.item["sk"] == "cursor":
            for item in list(rig.engine.jobs.open()):
                rig.engine.database.delete("control", (item["pk"], item["sk"]))
            rig.world.crash()
        return refused

    restore = rig.intercept("database", "put", deleted_behind_its_back)
    rig.until(end)
    restore()


def test_the_audit_names_a_lost_hour_and_backfill_sends_exactly_that(either):
    either.world.run_until(at("06-01T07:00"))
    times = {"before": "08:30", "first": "08:31", "middle": "09:00", "last": "09:30", "after": "09:31"}
    for user, time in times.items():
        either.save(user, zone="UTC", time=time)
    either.save("berlin", zone="Europe/Berlin", time="11:00")
    lose_the_jobs(either, "06-01T08:30", "06-01T09:30")
    either.save("middle", time="20:00")
    either.until("06-01T11:00")
    assert either.recipients() == ["after", "before"]

    span = at("06-01T07:00"), at("06-01T10:00")
    found = audit.run(either.engine, *span)
    assert sorted(gap.due.owed.version.user_id for gap in found.gaps) == ["berlin", "first", "last", "middle"]
    assert found.zones == {"UTC": {"delivered": 2, "missing": 3}, "Europe/Berlin": {"missing": 1}}

    assert repair.backfill(either.engine, *span, ORDER._replace(dry_run=True)) == {"send": 4}
    either.until("06-01T11:15")
    assert len(either.recipients()) == 2
    assert repair.backfill(either.engine, *span, ORDER) == {"send": 4}
    assert repair.backfill(either.engine, *span, ORDER) == {}
    either.until("06-01T12:00")
    assert either.recipients() == sorted([*times, "berlin"])
    assert audit.run(either.engine, *span).gaps == []


def test_the_scheduled_audit_counts_gaps_across_segments_and_invocations(rig, monkeypatch):
    monkeypatch.setattr(reconcile, "_SEGMENT_SIZE", 2000)
    for number in range(2500):
        rig.save(str(number), zone="UTC", time="09:00" if number < 40 else "10:00")
    lose_the_jobs(rig, "06-01T08:50", "06-01T09:10")
    rig.until("06-01T12:00")
    rig.intercept("database", "scan", lambda real, *args: rig.world.sleep(90) or real(*args))
    workers = rig.cloud.invocations["work"]
    rig.until("06-01T13:00")
    assert rig.cloud.invocations["work"] - workers == 4
    assert rig.engine.observer.counts["AuditMissing"] == 40
    assert audit.latest(rig.engine).zones.total() == {"delivered": 2460, "missing": 40}


@pytest.mark.parametrize(("window", "outcome"), [("6h", "delivered"), ("1h", "late")])
def test_a_lost_message_is_redriven_or_closed_unasked(rig, window, outcome):
    rig.save("u", zone="UTC", window=window)
    restore = rig.intercept("queues", "send", lambda *_: [])
    rig.until("06-01T09:30")
    restore()
    rig.until("06-01T13:00")
    assert rig.ledger("u") == [("06-01", outcome)]
    assert rig.engine.observer.counts["AuditStuck"] == 1


@pytest.mark.parametrize(("order", "outcome"), [(ORDER, "late"), (ANYWAY, "delivered")])
def test_backfill_keeps_to_the_window_unless_told(rig, order, outcome):
    rig.save("u", zone="UTC")
    lose_the_jobs(rig, "06-01T08:50", "06-01T09:10")
    rig.until("06-01T20:00")
    repair.backfill(rig.engine, at("06-01T08:00"), at("06-01T10:00"), order)
    rig.until("06-01T21:00")
    (row,) = rig.rows("u")
    assert (row.reason or row.status, "ignore-window" in row.log[0].detail) == (outcome, order.ignore_window)


def test_backfill_refuses_what_the_ledger_may_have_forgotten(rig):
    with pytest.raises(InputError, match="reaches back only"):
        repair.backfill(rig.engine, at("01-01T00:00"), at("01-02T00:00"), ORDER)


def test_a_halt_holds_queued_sends_for_weeks_and_the_policy_decides_on_release(rig):
    rig.save("strict", zone="UTC")
    rig.save("patient", zone="UTC", missed="all")
    rig.cloud.concurrency["sns"] = 0
    rig.until("06-01T09:05")
    operations.halt(rig.engine, "operator", None)
    rig.cloud.concurrency["sns"] = 5
    rig.cloud.poll_all()
    rig.until("06-20T10:00")
    assert (rig.sent(), operations.status(rig.engine)["dead_letters"]) == ([], 0)
    assert operations.held_count(rig.engine) == 40
    assert audit.run(rig.engine, at("06-01T00:00"), at("06-20T00:00")).gaps == []
    operations.release(rig.engine, "operator")
    rig.until("06-20T11:00")
    assert [how for _, how in rig.ledger("strict")] == ["late"] * 19 + ["delivered"]
    assert sorted(day for day, _ in rig.sent("patient")) == [f"06-{day:02}" for day in range(1, 21)]


def test_resend_reopens_only_what_was_asked_and_keeps_the_earlier_outcome(either):
    either.world.run_until(at("06-01T08:00"))
    results = {"failed": Result.permanent("HTTP 400"), "doubt": Result.unknown(), "fine": Result.delivered()}
    for user in results:
        either.save(user, zone="UTC", channel="python", window="30m")
    either.receiver.provider = lambda channel, send: results.pop(send.user_id, Result.delivered())
    either.until("06-01T10:00")
    assert repair.resend(either.engine, bool, ["failed"], ORDER) == {"late": 1}
    assert repair.resend(either.engine, bool, ["failed"], ANYWAY) == {"send": 1}
    either.until("06-01T10:30")
    assert either.recipients() == ["failed", "fine"]
    assert [(entry.outcome, entry.detail) for entry in either.rows("failed")[0].log] == [
        ("permanent", "HTTP 400"),
        ("resend", "was failed rejected, ignore-window, by operator"),
        ("delivered", None),
    ]


def test_redrive_puts_dead_letters_back(rig):
    rig.cloud.audits = False
    rig.save("u", zone="UTC")

    def broken(real, table, *args):
        return 1 / 0 if table == "schedules" else real(table, *args)

    restore = rig.intercept("database", "get_many", broken)
    rig.until("06-01T16:00")
    restore()
    assert operations.status(rig.engine)["dead_letters"] == 1
    assert repair.redrive(rig.engine, ANYWAY) == {"redriven": 1}
    rig.until("06-01T16:15")
    assert (rig.recipients(), operations.status(rig.engine)["dead_letters"]) == (["u"], 0)


def test_shadow_mode_sends_nothing_before_the_cutover(rig):
    operations.shadow(rig.engine, at("06-02T09:00"), "operator")
    rig.save("u", zone="UTC", missed="all")
    rig.until("06-02T12:00")
    assert rig.ledger("u") == [("06-01", "shadow"), ("06-02", "delivered")]
    assert len(rig.sent()) == 1


def test_status_shows_a_stopped_tick(rig):
    rig.until("06-01T01:00")
    rig.world.run_until(at("06-01T03:00"))
    found = operations.status(rig.engine)
    assert (found["cursor_lag_seconds"], found["last_tick"]) == (7200, "2026-06-01T01:00:00Z")


def test_the_audit_of_many_edited_schedules_gets_through_throttling(rig):
    for time in ("08:00", "09:00"):
        for number in range(600):
            rig.save(str(number), zone="UTC", time=time)
    rig.until("06-01T12:00")
    queries = count(1)

    def throttled(real, table, *args, **named):
        return 1 / 0 if table == "versions" and next(queries) % 200 == 0 else real(table, *args, **named)

    rig.intercept("database", "query", throttled)
    rig.until("06-01T13:00")
    assert audit.latest(rig.engine).zones.total() == {"delivered": 600}
