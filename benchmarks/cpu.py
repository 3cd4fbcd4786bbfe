"""CPU for a send through the real handlers, against bare boto3 replaying their calls on MiniStack."""

import io
import os
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from botocore.exceptions import ClientError

from benchmarks.crowds import START, crowd
from benchmarks.figures import figure
from benchmarks.loopback import create_storage, environment
from daybreak import wiring
from daybreak.aws.clients import Clients
from daybreak.core.instants import DAY, HOUR
from daybreak.files.importing import Saver, Terms
from daybreak.handlers import deliver, tick
from tests.boundary import recording
from tests.emulator import ministack

USERS, ROUNDS = 1000, 7
CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 120_000)


def timed(function, *args):
    with recording() as calls:
        began = time.process_time()
        function(*args)
        return time.process_time() - began, calls


def empty(engine):
    batches = list(iter(lambda: engine.queues.receive("sns"), []))
    for batch in batches:
        engine.queues.delete("sns", batch)
    return [{"Records": [{"messageId": m.id, "body": m.body} for m in batch]} for batch in batches]


def one_day(engine, bare):
    def deliver_all(events):
        assert not any(deliver.handler(event, CONTEXT)["batchItemFailures"] for event in events)

    def replay(calls):
        for call in calls:
            with suppress(ClientError):  # The cursor has moved on since.
                getattr(bare[call.service], names[call.operation])(**call.request)

    sweep, swept = timed(tick.handler, {}, CONTEXT)
    delivery, delivered = timed(deliver_all, empty(engine))
    assert sum(call.operation == "Publish" for call in delivered) == USERS
    for row in list(engine.ledger.everything()):
        engine.ledger.remove_if_unchanged(row)
    names = {v: k for s in ("dynamodb", "sqs", "sns") for k, v in bare[s].meta.method_to_api_mapping.items()}
    floor, _ = timed(replay, swept + delivered)
    empty(engine)
    return sweep, delivery, floor


def run(measured):
    with TemporaryDirectory() as folder, ministack(Path(folder), False) as url, patch.dict(os.environ):
        os.environ["AWS_ENDPOINT_URL"] = url
        os.environ.update(environment(create_storage()))
        with redirect_stdout(logs := io.StringIO()):
            engine, bare, rounds = wiring.in_lambda(), Clients(), []
            engine.clock.now = lambda: START
            Saver(engine, Terms())(list(crowd(USERS, ["UTC"])))
            for day in range(ROUNDS + 1):
                engine.clock.now = lambda day=day: START + day * DAY + 8 * HOUR
                tick.handler({}, CONTEXT)
                engine.clock.now = lambda day=day: START + day * DAY + 9 * HOUR
                rounds.append(one_day(engine, bare))
    sweep, delivery, floor = (median(column) / USERS for column in zip(*rounds[1:], strict=True))
    measured.update(
        sweep_cpu=sweep, deliver_cpu=delivery, log_bytes=len(logs.getvalue()) / USERS / len(rounds)
    )
    figure("sweep, ms", sweep * 1000)
    figure("delivery, ms", delivery * 1000)
    figure("bare boto3, ms", floor * 1000)
    figure("ratio, the median of the rounds", median((a + b) / c for a, b, c in rounds[1:]), most=1.2)
