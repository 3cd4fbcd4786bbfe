"""Every request that leaves through boto3."""

from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

from botocore.client import BaseClient


class Call(NamedTuple):
    service: str
    operation: str
    request: dict
    reply: dict


@contextmanager
def recording():
    calls, real = [], BaseClient._make_api_call

    def recorded(client, operation, request):
        reply = {}
        calls.append(Call(client.meta.service_model.service_name, operation, request, reply))
        reply.update(answer := real(client, operation, request))
        return answer

    with patch.object(BaseClient, "_make_api_call", recorded):
        yield calls
