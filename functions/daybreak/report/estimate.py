"""What a population would ask of AWS and of its providers, over four weeks of its own rules."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from daybreak.core.errors import InputError
from daybreak.core.instants import DAY, QUARTER, Instant, format_instant
from daybreak.core.rule import Rule
from daybreak.core.wallclock import label
from daybreak.core.zones import packaged
from daybreak.engine.settings import Settings
from daybreak.report.capacity import WARM, Measured, Quotas, drain_seconds

DAYS = 28
_MONTH = 365.25 / 12
_MEMORY_GB = 1769 / 1024
_METRICS, _ALARMS = 16, 18
_IDLE_POLLS_A_DAY = 6 * 5 * DAY / 20
"""Assumed: Lambda keeps five 20-second polls open on each of the six queues."""

Prices = dict[str, dict[str, float]]


class _Group(NamedTuple):
    start: Instant
    deadline: float
    zone: str
    minute: int
    channel: str


def prices(path: Path | None) -> Prices:
    """The packaged table, with whatever the file gives in its place."""
    table: Prices = tomllib.loads(files(__package__).joinpath("prices.toml").read_text())
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
    except ValueError as error:
        raise InputError("prices", str(path), f"is not TOML: {error}") from None
    for section, values in own.items():
        entries: dict[str, Any] = values if isinstance(values, dict) else {"": values}
        for name, value in entries.items():
            if name not in table.get(section, ()) or type(value) not in (int, float) or not 0 <= value < inf:
                raise InputError("prices", f"{section}.{name}", "must be a price that prices.toml names")
            table[section][name] = value
    return table


def estimate(
    rules: Mapping[tuple[Rule, str], int], settings: Settings, after: Instant, table: Prices
) -> dict[str, Any]:
    """`rules` counts the schedules of each rule and channel."""
    groups, measured = _groups(rules, settings, after), Measured.recorded()
    quarters, channels = Counter[int](), Counter[str]()
    for group, count in groups.items():
        quarters[-(-group.start // QUARTER) * QUARTER] += count
        channels[group.channel] += count
    peak_at, peak = max(quarters.items(), key=lambda pair: (pair[1], -pair[0]), default=(after, 0))
    at_peak = Counter[str]()
    for group, count in groups.items():
        at_peak[group.channel] += count * (peak_at - QUARTER < group.start <= peak_at)
    paced = max((at_peak[channel] / rate for channel, rate in settings.rates.items()), default=0)
    cold, warm = (drain_seconds(peak, measured, quotas, settings.punctual) for quotas in (Quotas(), WARM))
    monthly = {channel: count * _MONTH / DAYS for channel, count in channels.items()}
    costs = _costs(monthly, measured, settings, table)
    return {
        "schedules": sum(rules.values()),
        "sends_a_month": round(sum(monthly.values())),
        "peak_quarter_hour": format_instant(peak_at) if peak else None,
        "peak_sends": peak,
        "drain_seconds": round(max(cold, paced)),
        "drain_seconds_prewarmed": round(max(warm, paced)),
        "quotas": list(_quotas(groups, at_peak, settings, slow=max(cold, paced) > max(warm, paced) + 60)),
        "would_miss_window": _misses(groups, settings),
        "monthly_usd": {
            name: round(cost, 2) for name, cost in (costs | {"total": sum(costs.values())}).items()
        },
    }


def _groups(rules: Mapping[tuple[Rule, str], int], settings: Settings, after: Instant) -> Counter[_Group]:
    groups = Counter[_Group]()
    for (rule, channel), count in rules.items():
        for found in takewhile(lambda o: o.due <= after + DAYS * DAY, rule.after(after, packaged())):
            if not found.skipped:
                start = found.due if settings.punctual else -(-found.due // QUARTER) * QUARTER
                groups[_Group(start, found.due + (rule.grace or inf), rule.zone, rule.minute, channel)] += (
                    count
                )
    return groups


def _misses(groups: Counter[_Group], settings: Settings) -> list[dict[str, Any]]:
    """Each limited channel is one line, first come first served. Gives each group's worst day."""
    free: dict[str, float] = defaultdict(float)
    missed, sizes = Counter[tuple[str, str, int, Instant]](), Counter[tuple[str, str, int, Instant]]()
    for group, count in sorted(groups.items()):
        if rate := settings.rates.get(group.channel):
            start = max(free[group.channel], group.start)
            sent = int(max(0, min(count, (group.deadline - start) * rate + 1)))
            free[group.channel] = start + sent / rate
            key = (group.channel, group.zone, group.minute, group.start)
            missed[key] += count - sent
            sizes[key] += count
    worst = {key[:3]: key for key, _ in reversed((+missed).most_common())}
    return [
        {"channel": key[0], "zone": key[1], "time": label(key[2]), "missed": missed[key], "of": sizes[key]}
        for key in sorted(worst.values(), key=lambda key: -missed[key])
    ]


def _quotas(groups: Counter[_Group], at_peak: Counter[str], settings: Settings, slow: bool) -> Iterator[str]:
    if at_peak.total() > 2000:
        yield "Lambda concurrency: 1,000. A new account may have only 10."
    if slow:
        yield "DynamoDB: set LedgerWarmWrites and SchedulesWarmReads to 40000, the default table quota."
    days = Counter[tuple[str, int]]()
    for group, count in groups.items():
        days[group.channel, group.start // DAY] += count
    for channel, provider in (("email", "SES sending quota"), ("sms", "SNS SMS quota")):
        if most := max((count for (name, _), count in days.items() if name == channel), default=0):
            yield f"{provider}: {most:,} a day."
            if channel not in settings.rates:
                yield f"{provider}: give its rate as --rate {channel}=N. These figures assume no limit."


def _costs(
    monthly: dict[str, float], measured: Measured, settings: Settings, table: Prices
) -> dict[str, float]:
    sends, dynamodb, cloudwatch = sum(monthly.values()), table["dynamodb"], table["cloudwatch"]
    # A paced send waits in the queue a second time, reads its row on both visits, and moves two counters.
    paced = sum(count for channel, count in monthly.items() if channel in settings.rates)
    visits = sends + paced
    stored = sends / _MONTH * settings.retention / DAY * (measured.row_bytes + 100) / 1e9
    ticks = 96 * _MONTH
    seconds = (
        sends * measured.sweep_seconds()
        + visits * measured.batch_seconds(10) / 10
        + ticks * measured.cold_start
    )
    return {
        "DynamoDB": (sends * measured.write_units + paced * 0.3) / 1e6 * dynamodb["million_writes"]
        + (sends * measured.read_units + paced * 3) / 1e6 * dynamodb["million_reads"]
        + stored * (dynamodb["gb_month"] + dynamodb["recovery_gb_month"]),
        "Lambda": (visits / 10 + ticks) / 1e6 * table["lambda"]["million_requests"]
        + seconds * _MEMORY_GB * table["lambda"]["gb_second"],
        "SQS": (visits * measured.sqs_requests + _IDLE_POLLS_A_DAY * _MONTH)
        / 1e6
        * table["sqs"]["million_requests"],
        "CloudWatch": sends * measured.log_bytes / 1e9 * cloudwatch["log_gb"]
        + _METRICS * cloudwatch["metric_month"]
        + _ALARMS * cloudwatch["alarm_month"]
        + cloudwatch["dashboard_month"],
    } | {channel: count / 1000 * table["channel"][channel] for channel, count in sorted(monthly.items())}
