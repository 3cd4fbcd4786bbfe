from daybreak.api.routes import respond
from daybreak.handlers.invocation import Event, LambdaContext, invocation


def handler(event: Event, context: LambdaContext) -> Event:
    with invocation(context) as (engine, _):
        return respond(engine, event)
