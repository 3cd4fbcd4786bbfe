"""A message on the stack's SNS topic. It carries its key, for subscribers to deduplicate by."""

from daybreak.aws.clients import Clients
from daybreak.channels.amazon import result_of
from daybreak.channels.envelope import envelope
from daybreak.core.send import Result, Send


class TopicChannel:
    deduplicates = True

    def __init__(self, clients: Clients, topic: str) -> None:
        self._clients, self._topic = clients, topic

    def send(self, send: Send) -> Result:
        attributes = {"daybreak-key": {"DataType": "String", "StringValue": send.key}}
        request = {"TopicArn": self._topic, "Message": envelope(send), "MessageAttributes": attributes}
        return result_of(lambda: self._clients["sns"].publish(**request))
