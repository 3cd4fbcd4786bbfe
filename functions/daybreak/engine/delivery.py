"""Deliver a batch of messages concurrently. Each has its own outcome."""

from collections.abc import Sequence
from math import inf

from daybreak.core.errors import Unreadable
from daybreak.engine import outbox, pacing
from daybreak.engine.attempt import Delivery, Next
from daybreak.engine.context import Budget, Engine
from daybreak.engine.messages import Ticket, read_ticket
from daybreak.engine.ports import Incoming
from daybreak.store import ledger

_Outcome = Next | Ticket | Exception


def deliver(engine: Engine, batch: Sequence[Incoming], budget: Budget) -> list[str]:
    """Returns the ids of the messages to keep on the queue."""
    switches = engine.control.switches(consistent=False)
    kept, hop = [], 0
    ids: dict[Delivery, str] = {}
    hops: dict[Delivery, int] = {}
    for message in batch:
        try:
            ticket, hop = read_ticket(message.body)
        except Unreadable as error:
            engine.observer.count("Unreadable")
            engine.observer.problem("unreadable message", error)
            kept.append(message.id)
        else:
            delivery = Delivery(engine, ticket, switches, budget)
            ids[delivery], hops[delivery] = message.id, hop
    later: dict[Delivery, Ticket] = {}
    for delivery, outcome in _run(engine, list(ids)).items():
        if isinstance(outcome, Exception):
            engine.observer.problem("delivery failed", outcome, key=str(delivery.ticket.key))
        if isinstance(outcome, Ticket):
            later[delivery] = outcome
        elif outcome is not Next.DONE:
            kept.append(ids[delivery])
    if later:
        try:
            # Lambda counts a batch's hops by its most travelled message, so this does too.
            outbox.post(engine, list(later.values()), max(hops.values()), switches.halted)
        except Exception as error:
            engine.observer.problem("could not defer", error)
            kept += [ids[delivery] for delivery in later]
    return kept


def _run(engine: Engine, deliveries: list[Delivery]) -> dict[Delivery, _Outcome]:
    rates = engine.settings.rates
    schedules = engine.schedules.items(delivery.ticket.key.schedule for delivery in deliveries)
    # On a rate-limited channel the row is read first, so that a repeated message takes no turn.
    to_read = [d.ticket.key for d in deliveries if d.ticket.touched or d.ticket.channel in rates]
    rows = engine.ledger.items(to_read) if to_read else {}

    def begin(delivery: Delivery) -> Next | Ticket:
        key = delivery.ticket.key
        delivery.load(schedules.get(key.schedule), ledger.decode(rows[key]) if key in rows else None)
        return delivery.run(may_send=delivery.channel not in rates)

    outcomes: dict[Delivery, _Outcome] = dict(
        zip(deliveries, engine.each_call(begin, deliveries), strict=True)
    )
    for channel in rates:
        if ready := [d for d, outcome in outcomes.items() if outcome is Next.READY and d.channel == channel]:
            outcomes.update(zip(ready, _paced(engine, channel, ready), strict=True))
    return outcomes


def _paced(engine: Engine, channel: str, ready: list[Delivery]) -> list[_Outcome]:
    def waiting(delivery: Delivery) -> pacing.Waiting:
        assert delivery.owed
        assert delivery.row
        deadline = None if delivery.row.ignore_window else delivery.owed.deadline
        return pacing.Waiting(delivery.ticket.booked, deadline or inf)

    def take_turn(number: int) -> Next | Ticket:
        turn = turns[number]
        if not turn.admitted:
            return ready[number].later(turn.at, turn.booked)
        engine.clock.sleep(max(0, turn.at - engine.clock.now()))
        return ready[number].run(may_send=True)

    turns = pacing.turns(engine, channel, [waiting(delivery) for delivery in ready])
    order = sorted(range(len(ready)), key=lambda number: turns[number].at)
    outcomes = dict(zip(order, engine.each_call(take_turn, order), strict=True))
    return [outcomes[number] for number in range(len(ready))]
