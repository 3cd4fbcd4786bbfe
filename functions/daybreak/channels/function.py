"""The operator's own Python function."""

import inspect
from pkgutil import resolve_name

from daybreak.core.send import Result, Send


class FunctionChannel:
    def __init__(self, name: str) -> None:
        self._function = resolve_name(name)
        if not callable(self._function) or inspect.iscoroutinefunction(self._function):
            raise TypeError("a Python channel is a plain function of one argument")
        self.deduplicates = bool(getattr(self._function, "deduplicates", False))

    def send(self, send: Send) -> Result:
        result = self._function(send)
        if result is None:
            return Result.delivered()
        return (
            result if isinstance(result, Result) else Result.unknown("it returned neither a Result nor None")
        )
