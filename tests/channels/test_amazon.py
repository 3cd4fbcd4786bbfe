import base64
import json
from email import message_from_bytes, policy
from pathlib import Path

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ReadTimeoutError
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ses.models import ses_backends
from moto.sns.models import sns_backends

from daybreak import Send
from daybreak.aws.clients import Clients
from daybreak.channels.email import EmailChannel
from daybreak.channels.templates import Templates

SEND = Send("key", "u", "daily", "2026-06-01", "at", "local", None, "to@example.com", {"name": "Ada"})


def test_the_default_channel_publishes_to_the_stack_s_topic(start):
    rig = start("06-01T08:00", "moto", real_channels=True)
    sns, sqs = boto3.client("sns"), boto3.client("sqs")
    url = sqs.create_queue(QueueName="subscriber")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    sns.subscribe(TopicArn=sns.list_topics()["Topics"][0]["TopicArn"], Protocol="sqs", Endpoint=arn)
    rig.save("u", zone="UTC")
    rig.until("06-01T09:30")
    (message,) = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]
    notification = json.loads(message["Body"])
    body = json.loads(notification["Message"])
    assert (body["data"]["user_id"], body["id"]) == (
        "u",
        notification["MessageAttributes"]["daybreak-key"]["Value"],
    )


def test_email_and_sms_through_the_stack_keep_a_user_s_text_as_text(start):
    parameters = {
        "EmailFrom": "App <app@example.com>",
        "EmailUnsubscribeUrl": "https://example.com/stop?u={{ user_id }}",
        "EnableSms": "true",
    }
    rig = start("06-01T08:00", "moto", parameters, real_channels=True)
    boto3.client("ses").verify_email_identity(EmailAddress="app@example.com")
    name = "<b>{{ 7*7 }}</b>\r\nBcc: other@example.com"
    rig.save("a&b c", zone="UTC", channel="email", address="private@example.com", payload={"name": name})
    rig.save("phone", zone="UTC", channel="sms", address="+1 (415) 555-0100")
    rig.save("hook", zone="UTC", channel="webhook")
    rig.until("06-01T09:30")

    (sent,) = ses_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].sent_messages
    raw = sent.raw_data if "From:" in str(sent.raw_data) else base64.b64decode(sent.raw_data).decode()
    mail = message_from_bytes(raw.encode(), policy=policy.default)
    assert (mail["To"], mail["Bcc"]) == ("private@example.com", None)
    assert mail["List-Unsubscribe"] == "<https://example.com/stop?u=a%26b%20c>"
    assert "<b>{{ 7*7 }}</b>" in mail.get_body(["plain"]).get_content()
    assert "&lt;b&gt;{{ 7*7 }}" in mail.get_body(["html"]).get_content()
    texts = sns_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].sms_messages
    assert [number for number, _ in texts.values()] == ["+14155550100"]
    assert rig.ledger("hook") == [("06-01", "channel_not_configured")]
    assert not any(private in rig.logs.getvalue() for private in ("private@", "7*7", "4155550100", "a&b"))


@pytest.mark.parametrize(
    ("status", "code", "outcome"),
    [
        (429, "TooManyRequestsException", "throttled"),
        (400, "MessageRejected", "permanent"),
        (400, "SendingPausedException", "retry"),
        (500, "InternalFailure", "unknown"),
        (None, None, "unknown"),
    ],
)
def test_ses_is_asked_once_and_its_answer_classified(status, code, outcome):
    clients, requests = Clients(), []

    def answer(request, **_):
        requests.append(request)
        if status is None:
            raise ReadTimeoutError(endpoint_url=request.url)
        reply = AWSResponse(request.url, status, {"x-amzn-errortype": code}, None)
        reply._content = b"{}"
        return reply

    clients["sesv2"].meta.events.register_first("before-send", answer)
    channel = EmailChannel(clients, Templates(Path("functions/templates")), "app@example.com", "", "")
    assert (channel.send(SEND).outcome, len(requests)) == (outcome, 1)
