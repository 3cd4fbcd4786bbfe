"""Logs and embedded metrics, through Powertools."""

import traceback
from collections import Counter
from pathlib import Path
from threading import Lock

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from daybreak.aws.clients import error_code
from daybreak.core.errors import DaybreakError, InputError

NAMESPACE = "Daybreak"


class CloudWatch:
    def __init__(self, stack: str) -> None:
        self._stack = stack
        self._logger = Logger(service=stack)
        self._lock = Lock()
        self._counts = Counter[str]()
        self._seconds: list[tuple[str, float]] = []

    def count(self, metric: str, amount: int = 1) -> None:
        with self._lock:
            self._counts[metric] += amount

    def measure(self, metric: str, seconds: float) -> None:
        with self._lock:
            self._seconds.append((metric, seconds))

    def note(self, event: str, **facts: object) -> None:
        self._logger.warning(event, extra=facts, stacklevel=3)

    def problem(self, event: str, error: BaseException, **facts: object) -> None:
        frames = traceback.extract_tb(error.__traceback__)[-6:]
        ours = isinstance(error, DaybreakError)
        facts |= {
            "error": type(error).__name__,
            "code": error_code(error),
            "operation": getattr(error, "operation_name", None),
            "problem": error.problem if isinstance(error, InputError) else str(error) if ours else None,
            "where": [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames],
        }
        self._logger.error(event, extra=facts, stacklevel=3)

    def flush(self) -> None:
        with self._lock:
            counts, seconds, self._counts, self._seconds = self._counts, self._seconds, Counter(), []
        metrics = EphemeralMetrics(service=self._stack, namespace=NAMESPACE)
        for name, value in seconds:
            metrics.add_metric(name, MetricUnit.Seconds, value)
        for name, amount in counts.items():
            metrics.add_metric(name, MetricUnit.Count, amount)
        if metrics.metric_set:
            metrics.flush_metrics()
