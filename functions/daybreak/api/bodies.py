"""The shapes of requests and errors. Values are checked by the same code as the client's."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dry_run: bool = False
    if_version: Annotated[
        int | None, Field(ge=0, description="Answer 409 unless it is at this version. 0: it must not exist.")
    ] = None
    by: Annotated[str | None, Field(description="Recorded beside the caller's IAM identity.")] = None
    why: str | None = None


class Pause(Options):
    until: Annotated[str | None, Field(description="The first local date that is owed again.")] = None


class Save(Options):
    """A field that is left out stays as it was. Null puts back its default."""

    zone: Annotated[str | None, Field(examples=["Asia/Tokyo"])] = None
    time: Annotated[str | None, Field(examples=["09:00"])] = None
    rrule: Annotated[str | None, Field(examples=["FREQ=WEEKLY;BYDAY=MO,WE"])] = None
    start: str | None = None
    exclude: list[str] | None = None
    calendar: str | None = None
    gap: str | None = None
    fold: str | None = None
    missed: str | None = None
    window: str | None = None
    paused: bool | None = None
    paused_until: str | None = None
    channel: str | None = None
    address: str | None = None
    payload: Any = None
    queued: Literal["keep", "cancel"] = "keep"


class Problem(BaseModel):
    field: str
    problem: str


class Error(BaseModel):
    message: str
    errors: list[Problem] = []
