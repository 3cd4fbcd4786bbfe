"""The Queues port in memory, with the delays, visibility timeouts and dead letters of the stack's queues."""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import count

from daybreak.engine.ports import (
    BATCH,
    DEAD_DELIVERY,
    DEAD_WORK,
    MAX_DELAY,
    QUEUES,
    WORK,
    Depth,
    Incoming,
    Outgoing,
)

MAX_RECEIVES = 10


def visibility(queue: str) -> int:
    return {WORK: 725, DEAD_DELIVERY: 30, DEAD_WORK: 30}.get(queue, 365)


class MemoryQueues:
    def __init__(self, time: Callable[[], float]) -> None:
        self._time = time
        self._numbers = count()
        self._visible_at: dict[str, list[tuple[float, int]]] = {queue: [] for queue in QUEUES}
        self._messages: dict[str, dict[int, tuple[str, int]]] = {queue: {} for queue in QUEUES}

    def send(self, queue: str, batch: Sequence[Outgoing]) -> list[int]:
        if not 1 <= len(batch) <= BATCH or not all(0 <= message.delay <= MAX_DELAY for message in batch):
            raise ValueError("SQS would refuse this batch")
        for message in batch:
            self._keep(queue, next(self._numbers), message.body, 0, message.delay)
        return []

    def receive(self, queue: str) -> list[Incoming]:
        batch: list[Incoming] = []
        order, messages, now = self._visible_at[queue], self._messages[queue], self._time()
        while order and order[0][0] <= now and len(batch) < BATCH:
            if (number := heappop(order)[1]) in messages:
                body, receives = messages.pop(number)
                if receives >= MAX_RECEIVES and queue not in (DEAD_DELIVERY, DEAD_WORK):
                    self._keep(DEAD_WORK if queue == WORK else DEAD_DELIVERY, number, body, 0, 0)
                else:
                    self._keep(queue, number, body, receives + 1, visibility(queue))
                    batch.append(Incoming(str(number), body))
        return batch

    def delete(self, queue: str, batch: Sequence[Incoming]) -> None:
        for message in batch:
            self._messages[queue].pop(int(message.id), None)

    def depth(self, queue: str) -> Depth:
        messages, now, counts = self._messages[queue], self._time(), [0, 0, 0]
        for at, number in self._visible_at[queue]:
            if number in messages:
                counts[0 if at <= now else 1 if messages[number][1] else 2] += 1
        return Depth(*counts)

    def _keep(self, queue: str, number: int, body: str, receives: int, hidden: float) -> None:
        self._messages[queue][number] = (body, receives)
        heappush(self._visible_at[queue], (self._time() + hidden, number))
