"""Commands that answer questions about one user."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from daybreak.cli import options as o
from daybreak.cli import printing
from daybreak.cli.printing import LEDGER_COLUMNS, facts, json_lines, plain, say, table, tell
from daybreak.client import ChangeRecord, Explanation, LedgerRow
from daybreak.client.client import MAX_PAGE
from daybreak.core.errors import NotFound


def show(
    user: o.User,
    schedule: o.AnyName = None,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Show a user's schedules.

    Example: daybreak show user-42
    """
    client = o.client_for(stack, endpoint)
    if not (found := client.schedules(user) if schedule is None else [client.get(user, schedule)]):
        raise NotFound(f"user {user!r} has no schedule")
    for number, one in enumerate(found):
        if number and not as_json:
            say()
        facts(asdict(one), as_json)


def changes(
    user: o.User,
    schedule: o.AnyName = None,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """List the changes to a user's schedules, newest first.

    Example: daybreak changes user-42
    """
    found = o.client_for(stack, endpoint).changes(user, schedule)
    rows = (asdict(record) | ({} if as_json else {"changed": _changed(record)}) for record in found)
    columns = ("at", "schedule", "version", "action", "by", "why", "changed")
    printing.show(rows, columns, as_json, f"User {user!r} has no schedule.")


def _changed(record: ChangeRecord) -> str:
    if record.action == "created":
        zone, time = (record.changed[name]["new"] for name in ("zone", "time"))
        return f"{time} in {zone}" + (" (the fallback zone)" if record.fallback_zone else "")
    return "; ".join(
        f"{name}: {plain(to['old'])} -> {plain(to['new'])}" for name, to in record.changed.items()
    )


def history(
    user: o.User,
    schedule: o.AnyName = None,
    first: Annotated[str | None, Option("--from", metavar="DATE", help="The oldest local date.")] = None,
    last: Annotated[str | None, Option("--to", metavar="DATE", help="The newest local date.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Most rows to print. Default: all.")] = None,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """List a user's ledger rows, newest first.

    Example: daybreak history user-42 --from 2026-03-01
    """
    client, page = o.client_for(stack, endpoint), None
    rows: list[LedgerRow] = []
    while True:
        size = min(MAX_PAGE, limit - len(rows)) if limit else MAX_PAGE
        found = client.history(user, schedule, first=first, last=last, limit=size, page=page)
        rows += found.rows
        if (page := found.next_page) is None or len(rows) == limit:
            break
    if page:
        tell("There are older rows.")
    printing.show(map(asdict, rows), LEDGER_COLUMNS[1:], as_json, f"User {user!r} has no such ledger rows.")


def explain(
    user: o.User,
    day: Annotated[str, Argument(metavar="DATE", help="A date where the user lives.")],
    schedule: o.AnyName = None,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Account for one date, sent or not.

    Example: daybreak explain user-42 2026-03-10
    """
    found = o.client_for(stack, endpoint).explain(user, day, schedule)
    if as_json:
        json_lines(map(asdict, found))
        return
    for number, one in enumerate(found):
        if number:
            say()
        say(f"{one.user_id}, {one.schedule}, {one.logical_date}: {one.answer}")
        say(one.summary)
        table((), _details(one))


def _details(found: Explanation) -> list[tuple[str, object]]:
    lines: list[tuple[str, object]] = []
    if asked := found.asked:
        fallback = " (the fallback zone)" if asked.fallback_zone else ""
        missed = f"window {asked.window}" if asked.missed == "window" else asked.missed
        lines += [
            ("asked for", f"{asked.time} in {asked.zone}{fallback}, {asked.rrule}"),
            ("policies", f"gap {asked.gap}, fold {asked.fold}, missed {missed}"),
            ("version", f"{asked.version}, saved at {asked.saved_at}"),
        ]
    if found.occurrence:
        lines += [
            ("instant", found.occurrence.scheduled_at),
            ("because", found.choice),
            ("zone data", found.tzdb_version),
        ]
    if row := found.row:
        lines += [("throttled", f"{row.throttles} times")] if row.throttles else []
        lines += [
            (entry.at, entry.outcome + (f": {entry.detail}" if entry.detail else "")) for entry in row.log
        ]
    return lines
