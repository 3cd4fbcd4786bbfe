"""The `daybreak` command."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError

from daybreak.cli import asking, calendar, changing, estimating, operating, rehearsing, repairing, transfer
from daybreak.cli.printing import say, tell
from daybreak.core.errors import DaybreakError, InputError, NotFound
from daybreak.core.zones import packaged

_COMMANDS: dict[str, Callable[..., None]] = {
    "preview": calendar.preview,
    "simulate": rehearsing.simulate,
    "serve": rehearsing.serve,
    "estimate": estimating.estimate,
    "import": transfer.import_file,
    "export": transfer.export,
    "set": changing.set_schedule,
    "pause": changing.pause,
    "resume": changing.resume,
    "delete": changing.delete,
    "erase": changing.erase,
    "show": asking.show,
    "changes": asking.changes,
    "history": asking.history,
    "explain": asking.explain,
    "status": operating.status,
    "audit": operating.audit,
    "report": operating.report,
    "halt": operating.halt,
    "release": operating.release,
    "shadow": operating.shadow,
    "backfill": repairing.backfill,
    "resend": repairing.resend,
    "redrive": repairing.redrive,
    "transitions": calendar.transitions,
    "tzdiff": calendar.tzdiff,
}

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _name, _command in _COMMANDS.items():
    app.command(_name, short_help=(_command.__doc__ or "").partition(".")[0] + ".")(_command)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"daybreak {version('daybreak')}, zone data {packaged().version}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    """Send each user something once per local date, at their own wall-clock time."""


def main(arguments: list[str] | None = None) -> None:
    """Exits 2 for bad input, and 1 for any other failure."""
    try:
        app(arguments, prog_name="daybreak")
    except (InputError, NotFound) as error:
        _fail(2, str(error))
    except (NoCredentialsError, NoRegionError) as error:
        _fail(
            1, f"{error} Set AWS_PROFILE and AWS_DEFAULT_REGION, or give the --endpoint of `daybreak serve`."
        )
    except (DaybreakError, BotoCoreError, ClientError) as error:
        _fail(1, str(error))
    except OSError as error:
        _fail(2, f"{error.filename}: {error.strerror}") if error.filename else _fail(1, str(error))


def _fail(status: int, message: str) -> None:
    tell(f"error: {message}")
    sys.exit(status)
