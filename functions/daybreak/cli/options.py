"""Options that several commands share, and what they stand for."""

import getpass
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from daybreak import wiring
from daybreak.cli.printing import tell
from daybreak.client import Client
from daybreak.core import fields
from daybreak.core.errors import InputError
from daybreak.core.instants import Instant, parse_instant
from daybreak.core.schedule import CHANNELS
from daybreak.core.zones import packaged
from daybreak.engine.context import Engine

Stack = Annotated[str | None, Option(help="The stack's name. Default: DAYBREAK_STACK, or daybreak.")]
Endpoint = Annotated[str | None, Option(help="The URL of `daybreak serve`. Default: DAYBREAK_ENDPOINT.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]
By = Annotated[str | None, Option(help="Who to record. Default: your login name.")]
Why = Annotated[str | None, Option(help="A reason to record.")]
User = Annotated[str, Argument(metavar="USER", help="A user id.")]
Name = Annotated[str, Option(help="The schedule's name.")]
AnyName = Annotated[str | None, Option(help="Only the schedule of this name.")]
File = Annotated[Path, Argument(metavar="FILE", help="CSV or JSON Lines, with at least user_id and zone.")]
Encoding = Annotated[str, Option(help="The file's encoding, such as cp1252 or utf-16.")]
FallbackZone = Annotated[str | None, Option(help="The zone of a new schedule whose row has none.")]
After = Annotated[str | None, Option(metavar="INSTANT", help="Default: now.")]
Time = Annotated[str | None, Option(metavar="HH:MM", help="Local time. Default: 09:00.")]
Rrule = Annotated[str | None, Option(help="An RFC 5545 rule over dates. Default: FREQ=DAILY.")]
Start = Annotated[str | None, Option(metavar="DATE", help="The rule's anchor.")]
Exclude = Annotated[str | None, Option(metavar="DATES", help="Dates to leave out, separated by spaces.")]
Gap = Annotated[str | None, Option(help="For a skipped time: later, earlier, next-valid or reject.")]
Fold = Annotated[str | None, Option(help="For a repeated time: earlier, later or reject.")]
Punctual = Annotated[bool, Option("--punctual", help="As with the stack parameter Punctual.")]
DefaultChannel = Annotated[str, Option(help="The channel of a schedule that names none.")]
Rates = Annotated[list[str] | None, Option(metavar="CHANNEL=N", help="Most sends a second, like email=14.")]
Webhook = Annotated[
    str | None, Option(metavar="URL", help="Post every send here, signed with DAYBREAK_WEBHOOK_SECRET.")
]


def connected(stack: str | None, endpoint: str | None) -> Engine:
    engine = wiring.connect(stack, endpoint)
    cursor, mine = engine.control.cursor(), engine.zones.version
    if cursor and cursor.tzdb not in (None, mine):
        tell(
            f"warning: this command has zone data {mine} and the stack has {cursor.tzdb}; instants may differ"
        )
    return engine


def named_stack(stack: str | None, endpoint: str | None) -> Engine | None:
    """For commands that also work without one."""
    named = stack or endpoint or wiring.setting("STACK") or wiring.setting("ENDPOINT")
    return connected(stack, endpoint) if named else None


def client_for(stack: str | None, endpoint: str | None, by: str | None = None) -> Client:
    return Client._on(connected(stack, endpoint), operator(by))


def operator(by: str | None) -> str:
    try:
        return fields.text(by or getpass.getuser(), "by", fields.MAX_NOTE)
    except (KeyError, OSError):
        return "cli"


def given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def instant_or_now(text: str | None, field: str, engine: Engine | None = None) -> Instant:
    if text is None:
        return engine.now() if engine else int(wiring.SystemClock().now())
    return parse_instant(text, field)


def zone_or_none(name: str | None, field: str) -> str | None:
    return None if name is None else packaged().name_of(name, field)


def channel_named(name: str) -> str:
    return str(fields.check({"channel": name}, packaged())["channel"])


def rates_of(pairs: list[str] | None) -> dict[str, float]:
    rates = {}
    for pair in pairs or ():
        channel, _, number = pair.lower().partition("=")
        try:
            rates[channel] = float(number)
        except ValueError:
            rates[channel] = math.nan
        if channel not in CHANNELS or not 0.001 <= rates[channel] <= 1e6:
            raise InputError("rate", pair, f"write it like email=14, for one of {', '.join(CHANNELS)}")
    return rates
