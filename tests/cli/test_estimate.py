from collections import Counter

import pytest

from daybreak.report.capacity import WARM, Measured, Quotas, drain_seconds

AFTER = "--after 2026-06-01T00:00:00Z"


@pytest.fixture
def users(tmp_path):
    rows = [f"{n},America/New_York,,30m" for n in range(400)] + [f"w{n},UTC,FREQ=WEEKLY," for n in range(70)]
    (tmp_path / "users.csv").write_text("\n".join(["user_id,zone,rrule,window", *rows]))
    return tmp_path / "users.csv"


def test_the_peak_and_the_misses_agree_with_a_simulation(daybreak, users):
    (found,) = daybreak(f"estimate --json {AFTER} --rate sns=0.1", users).objects
    assert (found["peak_sends"], found["peak_quarter_hour"]) == (400, "2026-06-01T13:00:00Z")
    assert found["sends_a_month"] == round(410 * 365.25 / 12)
    assert found["drain_seconds"] == 4000
    span = "--from 2026-06-01T00:00:00Z --to 2026-06-02T00:00:00Z"
    reasons = Counter(
        row["reason"] for row in daybreak(f"simulate --json {span} --rate sns=0.1", users).objects
    )
    (miss,) = found["would_miss_window"]
    assert (miss["zone"], miss["missed"]) == ("America/New_York", pytest.approx(reasons["late"], abs=10))


def test_prices_can_be_replaced(daybreak, users, tmp_path):
    (prices := tmp_path / "prices.toml").write_text("[channel]\nsms = 10")
    words = f"estimate {AFTER} --default-channel sms --prices {prices}"
    assert daybreak(f"{words} --json", users).objects[0]["monthly_usd"]["sms"] == pytest.approx(
        124.79, abs=0.01
    )
    assert "SMS quota: 470 a day" in daybreak(words, users).out
    prices.write_text("[channel]\nfax = 10")
    assert daybreak(words, users).status == 2


def test_the_model_meets_the_bounds_that_arithmetic_gives():
    free = Measured(3, 2, 0.3, 400, 50, 0, 0, 0)
    assert drain_seconds(10**6, free, Quotas()) == pytest.approx(3 * 10**6 / 4000, rel=0.01)
    assert drain_seconds(10**6, free, Quotas(), punctual=True) == pytest.approx(2 * 10**6 / 4000, rel=0.02)
    assert (
        75
        < drain_seconds(10**6, Measured.recorded(), WARM)
        < drain_seconds(10**6, Measured.recorded(), Quotas())
    )
