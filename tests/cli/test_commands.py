import pytest
from standardwebhooks import Webhook

from daybreak import Result
from daybreak.cli.main import app
from daybreak.local.backend import rewire
from tests.engine.test_repair import lose_the_jobs
from tests.hook import receiving
from tests.rig import SECRET
from tests.zone_files import release

SIMULATE = "simulate examples/users.csv --from 2026-03-07T23:00:00Z --to 2026-03-08T15:00:00Z"


@pytest.mark.parametrize("name", [command.name for command in app.registered_commands])
def test_help_has_an_example(daybreak, name):
    assert f"Example: daybreak {name}" in daybreak(f"{name} --help").out


def test_preview(daybreak):
    result = daybreak("preview --json --zone Pacific/Apia --after 2011-12-29T19:00:00Z --count 2")
    assert [tuple(row.items()) for row in result.objects] == [
        (("logical_date", "2011-12-30"), ("scheduled_at", None), ("local", None), ("reason", "date_skipped")),
        (
            ("logical_date", "2011-12-31"),
            ("scheduled_at", "2011-12-30T19:00:00Z"),
            ("local", "2011-12-31T09:00:00+14:00[Pacific/Apia]"),
            ("reason", None),
        ),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("preview --zone CST", "America/Chicago"),
        ("preview --zone UTC --after 2026-01-01", "add Z"),
        ("preview --zone UTC --count 0", "count 0"),
        ("simulate nowhere.csv --from 2026-01-01T00:00Z --to 2026-01-02T00:00Z", "nowhere.csv"),
        ("simulate examples/users.csv --from 2026-01-02T00:00Z --to 2026-01-01T00:00Z", "must be after"),
        (f"{SIMULATE} --outage tuesday", "outage"),
        (f"{SIMULATE} --webhook http://127.0.0.1:1", "DAYBREAK_WEBHOOK_SECRET"),
        (f"{SIMULATE} --rate email=fast", "email=14"),
        ("explain nobody 2026-06-01", "no schedule"),
        ("pause nobody --yes", "no schedule"),
        ("set u --zone UTC --payload {", "JSON"),
        ("resend --failed", "--date"),
        ("tzdiff docs", "no compiled zone files"),
        ("report README.md", "simulate --json"),
    ],
)
def test_bad_input_exits_2_with_its_cause(daybreak, words, message):
    result = daybreak(words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_simulate_gives_the_same_ledger_on_both_backends_and_signs_in_real_time(daybreak, monkeypatch):
    monkeypatch.setenv("DAYBREAK_WEBHOOK_SECRET", SECRET)
    words = f"{SIMULATE} --json --outage 2026-03-08T11:00:00Z/2026-03-08T14:00:00Z"
    memory = daybreak(words)
    with receiving() as hook:
        moto = daybreak(f"{words} --backend moto --webhook {hook.url}")
    assert (memory.status, moto.status) == (0, 0)
    assert [row | {"log": None} for row in memory.objects] == [row | {"log": None} for row in moto.objects]
    outcomes = {row["user_id"]: row["reason"] or row["started_at"][11:16] for row in memory.objects}
    assert outcomes == {
        "traveller": "02:00",
        "kathmandu": "03:15",
        "in-the-gap": "07:30",
        "rejects-gaps": "gap_rejected",
        "berlin-no-catch-up": "late",
        "lord-howe": "14:00",
        "new-york": "14:00",
        "bogota": "14:00",
    }
    assert (
        len({Webhook(SECRET).verify(r.body, r.headers)["id"] for r in hook.requests})
        == len(hook.requests)
        == 6
    )


def test_simulate_exits_1_on_a_breach(daybreak, monkeypatch):
    assert daybreak(f"{SIMULATE} --faults 3").status == 0
    monkeypatch.setattr("daybreak.engine.outbox.post", lambda *_: None)
    result = daybreak(f"{SIMULATE} --faults 3")
    assert (result.status, "BREACH lost: bogota" in result.err) == (1, True)


def test_an_edit_shows_both_rules_and_asks_about_queued_work(daybreak, rig):
    rig.save("u", zone="UTC")
    rig.cloud.concurrency["sns"] = 0
    rig.until("06-01T09:05")
    assert [daybreak("set u --zone Asia/Tokyo", typed=typed).status for typed in ("", "no\n")] == [2, 1]
    assert daybreak("set u --zone Asia/Tokyo --dry-run").status == 0
    assert rig.client.get("u").version == 1
    result = daybreak("set u --zone Asia/Tokyo --why moved --by support", typed="cancel\n")
    assert sum("[UTC]" in line and "+09:00[Asia/Tokyo]" in line for line in result.out.splitlines()) == 5
    assert "Queued: 2026-06-01" in result.out
    assert rig.ledger("u") == [("06-01", "edited")]
    assert "support  moved  zone: UTC -> Asia/Tokyo" in daybreak("changes u").out


def test_a_schedule_s_life_at_the_terminal(daybreak, rig):
    user = "u\x1b[2J"
    assert daybreak("set --zone UTC --time 07:00 --yes --json", user).objects[0]["action"] == "created"
    daybreak("set --clear time --yes", user)
    rig.until("06-02T10:00")
    assert daybreak("show --json", user).objects[0]["time"] == "09:00"
    assert [daybreak(f"{verb} --yes", user).status for verb in ("pause", "resume", "delete")] == [0] * 3
    assert [row["scheduled_at"] for row in daybreak("history --json --limit 1", user).objects] == [
        "2026-06-02T09:00:00Z"
    ]
    told = daybreak("explain", user, "1 June 2026").out
    assert ("delivered by sns" in told, "\x1b" in told) == (True, False)
    assert daybreak("erase --yes --json", user).objects == [{"schedules": 1, "ledger_rows": 2}]


def test_audit_backfill_and_resend(daybreak, rig):
    rig.save("lost", zone="UTC")
    rig.save("refused", zone="UTC", time="08:00")
    rig.receiver.provider = lambda channel, send: Result.permanent()
    lose_the_jobs(rig, "06-01T08:50", "06-01T09:10")
    rig.receiver.provider = lambda channel, send: Result.delivered()
    rig.until("06-01T10:00")
    found = daybreak("audit --json")
    assert (found.status, found.objects[0]["user_id"]) == (1, "lost")
    assert [found.objects[-1][name] for name in ("owed", "failed", "missing")] == [2, 1, 1]
    backfill = daybreak("audit").err.partition("daybreak ")[2]
    assert "1 to send" in daybreak(backfill, typed="y\n").out
    assert daybreak("resend --failed --date 2026-06-01 --yes --json").objects[0]["counts"] == {"send": 1}
    rig.until("06-01T13:00")
    assert (rig.recipients(), daybreak("audit").status) == (["lost", "refused"], 0)
    assert "total" in daybreak("audit --latest").out
    assert "nothing to do" in daybreak("redrive").out


def test_the_switches(daybreak, rig):
    rig.save("u", zone="UTC")
    daybreak("shadow --until 2026-06-02T00:00:00Z")
    daybreak("halt --why testing")
    rig.until("06-02T10:00")
    assert daybreak("release --dry-run --json").objects == [{"halted": True, "held": 1}]
    assert daybreak("status --json").objects[0]["halted"]
    daybreak("release --yes")
    rig.until("06-02T10:01")
    assert rig.ledger("u") == [("06-01", "shadow"), ("06-02", "delivered")]
    assert "cursor_lag_seconds" in daybreak("status").out


def test_transitions(daybreak):
    rows = daybreak(
        "transitions --json --zone Europe/Berlin --time 02:30 --after 2026-01-01T00:00:00Z"
    ).objects
    assert [(row["scheduled_at"][5:16], row["disambiguation"]) for row in rows] == [
        ("03-28T01:30", None),
        ("03-29T01:30", "gap:later"),
        ("03-30T00:30", None),
        ("10-24T00:30", None),
        ("10-25T00:30", "fold:earlier"),
        ("10-26T01:30", None),
    ]


def test_tzdiff_compares_the_stack_s_own_data_and_a_command_warns_of_a_difference(daybreak, rig, tmp_path):
    packaged = rig.engine.zones
    rewire(rig.engine, zones=release(tmp_path, "old", {"Asia/Tokyo": 7, "Asia/Seoul": 9}))
    for user, zone in [("a", "Asia/Tokyo"), ("b", "Asia/Tokyo"), ("c", "Asia/Seoul")]:
        rig.save(user, zone=zone, rrule="FREQ=MONTHLY;BYMONTHDAY=15")
    rig.until("06-01T01:00")
    rewire(rig.engine, zones=packaged)
    release(tmp_path, "new", {"Asia/Tokyo": 8, "Asia/Seoul": 9})
    result = daybreak("tzdiff --json --stack daybreak", tmp_path / "new")
    (move,) = result.objects
    assert (move["zone"], move["schedules"], len(move["dates"])) == ("Asia/Tokyo", 2, 12)
    assert [move["dates"][0][side]["scheduled_at"][5:16] for side in ("old", "new")] == [
        "06-15T02:00",
        "06-15T01:00",
    ]
    assert "the stack has old" in result.err
    assert "09:00:00+07:00  09:00:00+08:00" in daybreak("tzdiff --stack daybreak", tmp_path / "new").out


@pytest.mark.parametrize(
    ("rrule", "days"),
    [
        ("FREQ=YEARLY;BYWEEKNO=10", ["04"]),
        ("FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=2;COUNT=2", ["04", "11"]),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,TH;WKST=SU;UNTIL=2026-03-15", ["05", "15"]),
    ],
)
def test_the_checker_agrees_about_unusual_rules(daybreak, tmp_path, rrule, days):
    (tmp_path / "u.csv").write_text(f'user_id,zone,start,rrule\nu,UTC,2026-03-04,"{rrule}"')
    result = daybreak("simulate --json --from 2026-03-01T00:00Z --to 2026-03-21T00:00Z", tmp_path / "u.csv")
    assert (result.status, [row["logical_date"][8:] for row in result.objects]) == (0, days)


def test_report_from_a_stack_and_from_a_simulation(daybreak, rig, tmp_path):
    rig.save("u", zone="UTC")
    rig.until("06-03T10:00")
    (tmp_path / "rows.jsonl").write_text(daybreak(f"{SIMULATE} --json").out)
    for source, rows in [("--from=2026-06-02T00:00:00Z", 2), (tmp_path / "rows.jsonl", 8)]:
        assert daybreak("report --out", tmp_path / "page.html", source).status == 0
        assert f'id="total">{rows}<' in (tmp_path / "page.html").read_text()
