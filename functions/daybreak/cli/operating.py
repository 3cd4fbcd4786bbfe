"""Commands that look at a whole stack, and its switches."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from daybreak.cli import options as o
from daybreak.cli.printing import ask, counted, facts, json_lines, say, table, tell
from daybreak.core import fields
from daybreak.core.errors import InputError, NotFound
from daybreak.core.instants import DAY, format_instant, parse_instant
from daybreak.engine import audit as auditing
from daybreak.engine import operations
from daybreak.engine.reconcile import STANDINGS
from daybreak.report import page

_GAPS_SHOWN = 50


def status(as_json: o.Json = False, stack: o.Stack = None, endpoint: o.Endpoint = None) -> None:
    """Show cursor lag, open jobs, queue depths, dead letters and the zone data version.

    Example: daybreak status --stack daybreak
    """
    found = operations.status(o.connected(stack, endpoint))
    if not as_json:
        queues = {f"{name} queue": counted(depth) for name, depth in found.pop("queues").items()}
        found |= {
            "open_jobs": counted(found["open_jobs"]),
            "unreadable": found["unreadable"] or None,
        } | queues
    facts(found, as_json)


def audit(
    start: Annotated[
        str | None, Option("--from", metavar="INSTANT", help="Default: a day before --to.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="INSTANT", help="Default: as far as is swept.")] = None,
    latest: Annotated[bool, Option("--latest", help="Show the last scheduled audit instead.")] = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Reconcile what the schedules owed with the ledger. It exits 1 if anything is missing or stuck.

    Example: daybreak audit --from 2026-03-08T00:00:00Z --to 2026-03-09T00:00:00Z
    """
    engine = o.connected(stack, endpoint)
    if not latest:
        through = parse_instant(end, "to") if end else auditing.default_end(engine)
        found = auditing.run(engine, parse_instant(start, "from") if start else through - DAY, through)
    elif last := auditing.latest(engine):
        found = last
    else:
        raise NotFound("no scheduled audit has finished yet")
    span = {"from": format_instant(found.after), "to": format_instant(found.through)}
    zones = [
        {"type": "zone" if zone else "total", "zone": zone, "owed": counts.total()}
        | {name: counts[name] for name in STANDINGS}
        for zone, counts in [*sorted(found.zones.items()), (None, found.zones.total())]
    ]
    gaps = [
        {
            "type": "stuck" if row else "missing",
            "user_id": owed.version.user_id,
            "schedule": owed.version.name,
        }
        | owed.occurrence.public()
        for (_, _, owed), row in sorted(found.gaps, key=lambda gap: (gap.due.owed.since, gap.due.key))
    ]
    if as_json:
        zones[-1] |= span | {"unreadable": found.unreadable, "complete": found.complete}
        json_lines([*gaps, *zones])
    else:
        say(f"Owed after {span['from']}, up to {span['to']}" + ("" if found.complete else " (still running)"))
        columns: tuple[str, ...] = ("owed", *STANDINGS)
        table(
            ("zone", *columns), [[row["zone"] or "total", *(row[name] for name in columns)] for row in zones]
        )
        if gaps:
            say()
            columns = ("type", "user_id", "schedule", "logical_date", "local")
            table(columns, [[gap[name] for name in columns] for gap in gaps[:_GAPS_SHOWN]])
        if len(gaps) > _GAPS_SHOWN:
            say(f"and {len(gaps) - _GAPS_SHOWN:,} more; --json lists them all")
    if missing := found.zones.total()["missing"]:
        tell(f"{missing:,} have no row. Run: daybreak backfill --from {span['from']} --to {span['to']}")
    if found.unreadable:
        tell(f"{found.unreadable:,} stored items could not be read. See `daybreak status`.")
    raise Exit(1 if gaps or missing or found.unreadable else 0)


def halt(
    by: o.By = None,
    why: o.Why = None,
    yes: Annotated[bool, Option("--yes", "-y", hidden=True)] = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Stop all sending at once, queued messages included. Claims go on, and are held.

    Example: daybreak halt --why "wrong template"
    """
    operations.halt(o.connected(stack, endpoint), o.operator(by), fields.note(why, "why"))
    facts({"halted": True}, as_json)


def release(
    by: o.By = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """End a halt. The missed-run policy decides each held send; `resend --late` can overrule it.

    Example: daybreak release --dry-run
    """
    engine = o.connected(stack, endpoint)
    halted, held = engine.control.switches().halted, operations.held_count(engine)
    if halted and not dry_run:
        if not yes:
            ask(f"Release {held:,} held sends?", "yes")
        operations.release(engine, o.operator(by))
    facts({"halted": halted and dry_run, "held": held}, as_json)


def shadow(
    until: Annotated[str | None, Option(metavar="INSTANT", help="The cutover.")] = None,
    off: Annotated[bool, Option("--off", help="Cut over now.")] = False,
    by: o.By = None,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Write skipped rows and send nothing that is due before a cutover, while an old job still sends.

    Example: daybreak shadow --until 2027-01-11T00:00:00Z
    """
    if off == bool(until):
        raise InputError("until", None, "give either --until INSTANT or --off")
    engine = o.connected(stack, endpoint)
    cutover = (
        parse_instant(until, "until") if until else min(engine.now(), engine.control.switches().shadow_until)
    )
    if until and cutover < engine.now():
        raise InputError("until", until, f"is in the past; it is {format_instant(engine.now())}")
    operations.shadow(engine, cutover, o.operator(by))
    facts({"shadow_until": format_instant(cutover) if until else None}, as_json)


def report(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="What `simulate --json` printed. Default: the stack.")
    ] = None,
    out: Annotated[Path, Option("--out", "-o")] = Path("daybreak-report.html"),
    start: Annotated[
        str | None, Option("--from", metavar="INSTANT", help="Default: a week before --to.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="INSTANT", help="Default: now.")] = None,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Write the ledger as one self-contained HTML page. From a stack, this scans the whole ledger.

    Example: daybreak report --from 2026-03-07T00:00:00Z --out march.html
    """
    if file is None:
        engine = o.connected(stack, endpoint)
        through = o.instant_or_now(end, "to", engine)
        after = parse_instant(start, "from") if start else through - 7 * DAY
        rows = (row.public() for row in engine.ledger.everything() if after < row.due <= through)
        html = page.render(rows, f"Due after {format_instant(after)}, up to {format_instant(through)}")
    elif start or end:
        raise InputError("from", None, "--from and --to are for a stack; a file is reported whole")
    else:
        try:
            html = page.render(_printed_rows(file), file.name)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                "file", file.name, "is not what `simulate --json` or `history --json` prints"
            ) from None
    out.write_text(html, encoding="utf-8")
    tell(f"The report is in {out}.")


def _printed_rows(file: Path) -> Iterator[dict[str, Any]]:
    with file.open(encoding="utf-8-sig") as lines:
        yield from (json.loads(line) for line in lines if line.strip())
