"""Whether and when something that is owed may be sent. Asked at the claim, and again at delivery."""

from daybreak.core.instants import Instant
from daybreak.core.keys import Key
from daybreak.core.timeline import Owed, Timeline
from daybreak.store.control import Switches

Ending = tuple[str, str]
"""A final status and its reason."""


def ending(
    timeline: Timeline,
    owed: Owed,
    now: Instant,
    switches: Switches,
    ignore_window: bool = False,
    resent_version: int = 0,
) -> Ending | None:
    """Why it must not be sent, or None. What is still ahead never ends: an edit may yet move it."""
    if owed.since > now:
        return None
    if owed.occurrence.skipped:
        return "skipped", owed.occurrence.skipped
    if reason := timeline.cancelled(max(owed.version.number, resent_version)):
        return "cancelled", reason
    if owed.occurrence.due < switches.shadow_until:
        return "skipped", "shadow"
    if not ignore_window and (reason := timeline.missed(owed, now)):
        return "skipped", reason
    return None


def start_of(key: Key, owed: Owed, spread: int) -> Instant:
    """Its instant, plus an offset that is the same for a user every day and fits in half their window."""
    grace = owed.version.rule.grace
    spread = spread if grace is None else min(spread, grace // 2)
    return max(owed.since, owed.occurrence.due + (int(key.user[:8], 16) * spread >> 32))
