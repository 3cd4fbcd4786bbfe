"""How a patch turns one version of a schedule into the next."""

from daybreak.core import recurrence
from daybreak.core.errors import InputError
from daybreak.core.fields import Patch, check_address
from daybreak.core.instants import Instant
from daybreak.core.rule import Rule
from daybreak.core.schedule import Version
from daybreak.core.wallclock import local_date
from daybreak.core.zones import ZoneData

_ATTRIBUTE = {name: name for name in Rule._fields if name != "minute"} | {"time": "minute"}
_DELIVERY = ("channel", "address", "payload")


def revise_rule(old: Rule | None, patch: Patch, now: Instant, zones: ZoneData) -> Rule:
    zone = patch.get("zone") or (old.zone if old else None)
    if zone is None:
        raise InputError("zone", None, "is required; give an IANA name such as Europe/Berlin")
    defaults = Rule(zone, local_date(zones[zone], now))
    values = {
        name: getattr(defaults, name) if patch[field] is None else patch[field]
        for field, name in _ATTRIBUTE.items()
        if field in patch
    }
    if values.get("paused_until"):
        if values.get("paused") is False:
            raise InputError("paused_until", str(values["paused_until"]), "does not go with paused false")
        values["paused"] = True
    elif "paused" in values:
        values["paused_until"] = None
    elif "paused_until" in values and old and old.paused_until:
        values["paused"] = False  # The date was the pause. Clearing it must not pause for ever.
    rule = (old or defaults)._replace(**values)
    recurrence.parse(rule.rrule, rule.start)
    return rule


def revise(
    head: Version | None,
    user_id: str,
    name: str,
    patch: Patch,
    now: Instant,
    zones: ZoneData,
    default_channel: str,
) -> Version | None:
    """The next version, or None if the patch changes nothing."""
    live = head if head and not head.deleted else None
    rule = revise_rule(live.rule if live else None, patch, now, zones)
    channel, address, payload = (patch.get(field, getattr(live, field, None)) for field in _DELIVERY)
    if not live or "channel" in patch or "address" in patch:
        address = check_address(channel or default_channel, address)
    if live is None:
        action = "created"
    elif (rule, channel, address, payload) == (live.rule, live.channel, live.address, live.payload):
        return None
    elif (rule.paused, rule.paused_until) == (live.rule.paused, live.rule.paused_until):
        action = "edited"
    else:
        action = "paused" if rule.paused_on(local_date(zones[rule.zone], now)) else "resumed"
    return Version(
        user_id,
        name,
        number=head.number + 1 if head else 1,
        # A slow clock must not put this version before the one it replaces.
        saved_at=max(now, head.saved_at) if head else now,
        rule=rule,
        channel=channel,
        address=address,
        payload=payload,
        action=action,
        cancels=action == "paused",
        fallback_zone=live is not None and live.fallback_zone and "zone" not in patch,
    )


def tombstone(head: Version, now: Instant) -> Version:
    saved_at = max(now, head.saved_at)
    return Version(
        head.user_id, head.name, head.number + 1, saved_at, head.rule, action="deleted", cancels=True
    )
