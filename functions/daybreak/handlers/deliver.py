from daybreak.engine.delivery import deliver
from daybreak.handlers.invocation import Event, LambdaContext, consume


def handler(event: Event, context: LambdaContext) -> Event:
    return consume(deliver, event, context)
