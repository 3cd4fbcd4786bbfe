"""Commands that change one schedule. Each shows its effect, asks, and applies only what it showed."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from typing import Annotated, Any, Literal

from typer import Option

from daybreak.cli import options as o
from daybreak.cli.printing import ask, facts, json_lines, plain, say, table, tell
from daybreak.client import Change, Occurrence
from daybreak.core.errors import InputError
from daybreak.core.fields import FIELDS
from daybreak.core.schedule import DEFAULT_NAME
from daybreak.core.spellings import parse_payload

IfVersion = Annotated[int | None, Option(help="Refuse unless the schedule is at this version.")]


def set_schedule(
    user: o.User,
    schedule: o.Name = DEFAULT_NAME,
    zone: Annotated[str | None, Option(help="An IANA name. A new schedule needs it.")] = None,
    time: o.Time = None,
    rrule: o.Rrule = None,
    start: o.Start = None,
    exclude: o.Exclude = None,
    gap: o.Gap = None,
    fold: o.Fold = None,
    missed: Annotated[str | None, Option(help="For a missed run: window, latest, all or skip.")] = None,
    window: Annotated[str | None, Option(help="How late a send may go, like 90m. Default: 6h.")] = None,
    channel: Annotated[str | None, Option(help="webhook, email, sns, sms or python.")] = None,
    address: str | None = None,
    payload: Annotated[str | None, Option(metavar="JSON")] = None,
    clear: Annotated[list[str] | None, Option(metavar="FIELD", help="Put back a field's default.")] = None,
    queued: Annotated[
        Literal["keep", "cancel"] | None, Option(help="What to do with queued work. With --yes: keep.")
    ] = None,
    if_version: IfVersion = None,
    by: o.By = None,
    why: o.Why = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Create or edit a schedule. A field that is left out stays as it was.

    Example: daybreak set user-42 --zone Asia/Tokyo --time 07:30 --why "moved"
    """
    values = o.given(zone=zone, time=time, rrule=rrule, start=start, exclude=exclude, gap=gap, fold=fold)
    values |= o.given(missed=missed, window=window, channel=channel, address=address, queued=queued)
    if payload is not None:
        values["payload"] = parse_payload(payload)
    for field in clear or ():
        if field not in FIELDS or field in values:
            raise InputError("clear", field, "must be a schedule field that this command does not also set")
        values[field] = None
    save = partial(o.client_for(stack, endpoint, by).save, user, schedule, why=why, **values)
    _carry_out(save, if_version, yes, dry_run, as_json, ask_about_queued=queued is None)


def pause(
    user: o.User,
    schedule: o.Name = DEFAULT_NAME,
    until: Annotated[str | None, Option(metavar="DATE", help="The first local date to send again.")] = None,
    if_version: IfVersion = None,
    by: o.By = None,
    why: o.Why = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Pause a schedule, and cancel what is queued.

    Example: daybreak pause user-42 --until 2027-01-04 --why "on holiday"
    """
    act = partial(o.client_for(stack, endpoint, by).pause, user, schedule, until=until, why=why)
    _carry_out(act, if_version, yes, dry_run, as_json)


def resume(
    user: o.User,
    schedule: o.Name = DEFAULT_NAME,
    if_version: IfVersion = None,
    by: o.By = None,
    why: o.Why = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Resume a schedule. Nothing is owed from the pause.

    Example: daybreak resume user-42 --yes
    """
    act = partial(o.client_for(stack, endpoint, by).resume, user, schedule, why=why)
    _carry_out(act, if_version, yes, dry_run, as_json)


def delete(
    user: o.User,
    schedule: o.Name = DEFAULT_NAME,
    if_version: IfVersion = None,
    by: o.By = None,
    why: o.Why = None,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Delete a schedule, and cancel what is queued. Its history stays.

    Example: daybreak delete user-42 --schedule weekly-digest
    """
    act = partial(o.client_for(stack, endpoint, by).delete, user, schedule, why=why)
    _carry_out(act, if_version, yes, dry_run, as_json)


def erase(
    user: o.User,
    yes: o.Yes = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    stack: o.Stack = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Remove a user's schedules and history for good.

    Example: daybreak erase user-42
    """
    client = o.client_for(stack, endpoint)
    found = client.erase(user, dry_run=True)
    if not dry_run:
        if not yes:
            ask(f"Erase {found.schedules} schedules and {found.ledger_rows} ledger rows of {user!r}?", "yes")
        found = client.erase(user)
    facts(asdict(found), as_json)


def _carry_out(
    act: Callable[..., Change],
    if_version: int | None,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    ask_about_queued: bool = False,
) -> None:
    change = act(dry_run=True, if_version=if_version)
    acting = change.action != "unchanged" and not dry_run
    if not as_json or (acting and not yes):
        _describe(change, aside=as_json)
    if acting:
        more: dict[str, Any] = {"if_version": change.old.version if change.old else 0}
        if not yes and ask_about_queued and change.queued:
            more["queued"] = ask("Apply, and keep or cancel what is queued?", "keep", "cancel")
        elif not yes:
            ask("Apply?", "yes")
        change = act(**more)
    if as_json:
        json_lines([asdict(change)])
    elif change.applied:
        queued = f" {len(change.queued)} queued: {'cancelled' if change.cancels_queued else 'kept'}."
        version = f" It is at version {change.new.version}." if change.new else ""
        say(f"{change.action.title()}.{version}{queued if change.queued else ''}")
    elif change.action == "unchanged":
        say("Nothing changes." + (" What is queued stays; a pause would cancel it." if change.queued else ""))
    else:
        say("This was a dry run: nothing was saved.")


def _describe(change: Change, aside: bool) -> None:
    line = tell if aside else say
    if change.old and change.new:
        old, new = asdict(change.old), asdict(change.new)
        for field in (field for field in FIELDS if old[field] != new[field]):
            line(f"{field}: {plain(old[field])} -> {plain(new[field])}")
    if change.old_next or change.new_next:
        pairs = zip_longest(change.old_next, change.new_next)
        table(
            ("old rule", "instant", "new rule", "instant"),
            [(*_cells(a), *_cells(b)) for a, b in pairs],
            aside,
        )
    for missed in change.missed:
        line(f"{missed.logical_date} moves into the past ({missed.local}), so it is a missed run.")
    for row in change.queued:
        line(
            f"Queued: {row.logical_date}, due {row.local}"
            + (", to be cancelled" if change.cancels_queued else "")
        )


def _cells(occurrence: Occurrence | None) -> tuple[str | None, str | None]:
    if occurrence is None:
        return None, None
    return occurrence.local or f"{occurrence.logical_date} {occurrence.reason}", occurrence.scheduled_at
