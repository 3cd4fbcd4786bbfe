"""The JSON that a webhook or a topic's subscriber receives."""

import json

from daybreak.core.send import Send


def envelope(send: Send) -> str:
    body = {"type": "daybreak.send", "id": send.key, "timestamp": send.scheduled_at, "data": send.data()}
    return json.dumps(body, separators=(",", ":"))
