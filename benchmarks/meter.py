"""The memory backend, billed by DynamoDB's and SQS's documented rules."""

from collections import Counter
from itertools import islice
from math import ceil
from typing import Any

from daybreak.local.memory_database import MemoryDatabase
from daybreak.local.memory_queues import MemoryQueues


def size(value: Any) -> int:
    if isinstance(value, dict):
        return sum(len(name) + size(inner) for name, inner in value.items())
    if isinstance(value, list):
        return 3 + sum(1 + size(inner) for inner in value)
    if isinstance(value, str):
        return len(value.encode())
    return 1 if value is None or isinstance(value, bool) else 1 + ceil(len(str(value)) / 2)


class MeteredDatabase(MemoryDatabase):
    """A refused write is billed too. A query or scan is billed by the page, and a batch get by the item."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.units: Any = Counter()

    def _read(self, items, consistent):
        self.units["read"] += max(1, ceil(sum(map(size, items)) / 4096)) * (1 if consistent else 0.5)

    def _write(self, table, key, item):
        self.units["write"] += max(1, ceil(max(size(item), size(self.items[table].get(key))) / 1024))

    def get_many(self, table, keys, consistent=True):
        found = super().get_many(table, keys, consistent)
        for key in keys:
            self._read([found.get(key)], consistent)
        return found

    def put(self, put):
        self._write(put.table, (put.item["pk"], put.item["sk"]), put.item)
        return super().put(put)

    def delete(self, table, key, *expect):
        self._write(table, key, None)
        return super().delete(table, key, *expect)

    def query(self, table, pk, low="!", high="~", reverse=False, page=1000):
        items = super().query(table, pk, low, high, reverse, page)
        while True:
            self._read(some := list(islice(items, page)), True)
            yield from some
            if len(some) < page:
                return

    def query_due(self, *args):
        self._read((found := super().query_due(*args))[0], False)
        return found

    def scan(self, *args):
        self._read((found := super().scan(*args))[0], False)
        return found


class MeteredQueues(MemoryQueues):
    """Empty polls are left out: Lambda makes them at a fixed rate, whatever is sent."""

    requests = 0

    def send(self, queue, batch):
        self.requests += 1
        return super().send(queue, batch)

    def receive(self, queue):
        batch = super().receive(queue)
        self.requests += len(batch) if queue == "work" else bool(batch)
        return batch

    def delete(self, queue, batch):
        self.requests += bool(batch)
        super().delete(queue, batch)
