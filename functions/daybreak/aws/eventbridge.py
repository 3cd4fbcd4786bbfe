"""Change events, on the account's default bus: unlike a named one, it cannot be missing."""

import json
from typing import Any

from daybreak.aws.clients import Clients
from daybreak.core.errors import DaybreakError


class EventBridge:
    def __init__(self, clients: Clients, stack: str) -> None:
        self._clients, self._stack = clients, stack

    def publish(self, kind: str, detail: dict[str, Any]) -> None:
        entry = {
            "Source": "daybreak",
            "DetailType": kind,
            "Detail": json.dumps(detail | {"stack": self._stack}),
        }
        reply = self._clients["events"].put_events(Entries=[entry])
        if reply.get("FailedEntryCount"):
            raise DaybreakError(f"EventBridge refused an event: {reply['Entries'][0].get('ErrorCode')}")
