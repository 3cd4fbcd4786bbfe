"""Commands that send what did not go. Each counts first, then asks."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from daybreak.cli import options as o
from daybreak.cli.printing import ask, json_lines, say, tell
from daybreak.core.errors import InputError
from daybreak.core.instants import parse_instant
from daybreak.core.row import REASONS, Row
from daybreak.core.spellings import parse_date
from daybreak.engine import repair
from daybreak.engine.repair import Order

IgnoreWindow = Annotated[
    bool, Option("--ignore-window", help="Send however late it is. This is recorded on each row.")
]
OnlyZone = Annotated[str | None, Option(help="Only this zone.")]
OnlyUser = Annotated[str | None, Option(help="Only this user.")]

_MEANINGS = {
    "send": "to send",
    "redriven": "dead letters to put back",
    "cleared": "failed ticks and job requests to clear; the next tick does their work",
    "unreadable": "dead letters that cannot be read, and stay where they are",
    "not_owed": "not to send: the schedule no longer owes that date",
}


def backfill(
    start: Annotated[str, Option("--from", metavar="INSTANT")],
    end: Annotated[str, Option("--to", metavar="INSTANT")],
    zone: OnlyZone = None,
    user: OnlyUser = None,
    schedule: o.AnyName = None,
    ignore_window: IgnoreWindow = False,
    by: o.By = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Give a row to everything that a slice of time owed and that has none.

    Example: daybreak backfill --from 2026-03-08T13:00:00Z --to 2026-03-08T14:00:00Z --dry-run
    """
    order = Order(o.operator(by), dry_run, ignore_window, o.zone_or_none(zone, "zone"), user, schedule)
    span = parse_instant(start, "from"), parse_instant(end, "to")
    _carry_out(partial(repair.backfill, o.connected(stack, endpoint), *span), order, yes, as_json)


def resend(
    failed: Annotated[bool, Option("--failed", help="Rows that failed.")] = False,
    unknown: Annotated[bool, Option("--unknown", help="Rows in doubt. These may arrive twice.")] = False,
    late: Annotated[bool, Option("--late", help="Rows that the missed-run policy skipped.")] = False,
    day: Annotated[str | None, Option("--date", metavar="DATE", help="Only this local date.")] = None,
    start: Annotated[
        str | None, Option("--from", metavar="INSTANT", help="Only those due after this.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="INSTANT", help="Only those due by this.")] = None,
    zone: OnlyZone = None,
    user: OnlyUser = None,
    schedule: o.AnyName = None,
    ignore_window: IgnoreWindow = False,
    by: o.By = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Send failed, unknown or late rows again. The earlier outcome stays in each row's log.

    Example: daybreak resend --failed --date 2026-03-08 --ignore-window
    """
    if not (
        kinds := [kind for kind, on in zip(repair.RESENDABLE, (failed, unknown, late), strict=True) if on]
    ):
        raise InputError("resend", None, "choose at least one of --failed, --unknown and --late")
    if not (day or start):
        raise InputError(
            "resend", None, "give --date or --from, so that it cannot reach further than you mean"
        )
    date = parse_date(day, "date") if day else None
    after, through = parse_instant(start, "from") if start else 0, parse_instant(end, "to") if end else 2**62

    def wanted(row: Row) -> bool:
        return date in (None, row.key.day) and after < row.due <= through

    order = Order(o.operator(by), dry_run, ignore_window, o.zone_or_none(zone, "zone"), user, schedule)
    _carry_out(partial(repair.resend, o.connected(stack, endpoint), wanted, kinds), order, yes, as_json)


def redrive(
    ignore_window: IgnoreWindow = False,
    by: o.By = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Put dead letters back on their queues.

    Example: daybreak redrive --dry-run
    """
    order = Order(o.operator(by), dry_run, ignore_window)
    _carry_out(partial(repair.redrive, o.connected(stack, endpoint)), order, yes, as_json)


def _carry_out(act: Callable[[Order], Counter[str]], order: Order, yes: bool, as_json: bool) -> None:
    counts, line = act(order._replace(dry_run=True)), tell if as_json else say
    for name, count in counts.items():
        line(f"{count:,} {_MEANINGS.get(name) or f'not to send: {REASONS[name]}'}")
    if counts.keys() & {"late", "superseded"}:
        line("--ignore-window would send the late ones.")
    if counts and not order.dry_run:
        if not yes:
            ask("Go ahead?", "yes")
        counts = act(order)
    if as_json:
        json_lines([{"dry_run": order.dry_run, "counts": dict(counts)}])
    else:
        say("There is nothing to do." if not counts else "This was a dry run." if order.dry_run else "Done.")
