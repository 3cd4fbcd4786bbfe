from daybreak.engine.runner import work
from daybreak.handlers.invocation import Event, LambdaContext, consume


def handler(event: Event, context: LambdaContext) -> Event:
    return consume(work, event, context)
