"""The channels that a stack's parameters turn on. Each is imported and built when first used."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from threading import Lock

from daybreak.aws.clients import Clients
from daybreak.core.send import Result, Send
from daybreak.engine.ports import Channel, Clock, Observer

_TURNED_ON_BY = {"webhook": "WebhookUrl", "email": "EmailFrom", "sns": "SendTopic", "python": "PythonChannel"}
_TEMPLATES = Path(__file__).parents[2] / "templates"


class _Broken:
    """Stands in for a channel that could not be built. Nothing was sent, and a deploy may mend it."""

    deduplicates = False

    def __init__(self, error: Exception) -> None:
        self._detail = f"channel setup: {type(error).__name__}"

    def send(self, send: Send) -> Result:
        return Result.retry(self._detail)


class Configured(Mapping[str, Channel]):
    def __init__(self, values: Mapping[str, str], clients: Clients, clock: Clock, observer: Observer) -> None:
        self._values, self._clients, self._clock, self._observer = values, clients, clock, observer
        self._names = [name for name, parameter in _TURNED_ON_BY.items() if values.get(parameter)]
        self._names += ["sms"] if values.get("EnableSms") == "true" else []
        self._built: dict[str, Channel] = {}
        self._lock = Lock()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> Channel:
        if name not in self._names:
            raise KeyError(name)
        with self._lock:
            try:
                if name not in self._built:
                    self._built[name] = self._build(name)
                return self._built[name]
            except Exception as error:
                self._observer.problem("channel setup failed", error, channel=name)
                return _Broken(error)

    def _build(self, name: str) -> Channel:
        values, clients = self._values, self._clients
        if name == "sns":
            from daybreak.channels.topic import TopicChannel

            return TopicChannel(clients, values["SendTopic"])
        if name == "webhook":
            from daybreak.channels.webhook import WebhookChannel

            return WebhookChannel(
                values["WebhookUrl"],
                self._secret(values["WebhookSecretArn"] or values["WebhookSecret"]),
                self._clock.now,
            )
        if name == "python":
            from daybreak.channels.function import FunctionChannel

            return FunctionChannel(values["PythonChannel"])
        from daybreak.channels.email import EmailChannel
        from daybreak.channels.sms import SmsChannel
        from daybreak.channels.templates import Templates

        if name == "sms":
            return SmsChannel(clients, Templates(_TEMPLATES))
        settings = (values[key] for key in ("EmailFrom", "EmailConfigurationSet", "EmailUnsubscribeUrl"))
        return EmailChannel(clients, Templates(_TEMPLATES), *settings)

    def _secret(self, name: str) -> Callable[[], str]:
        from aws_lambda_powertools.utilities.parameters import SecretsProvider, SSMProvider

        if name.startswith("arn:"):
            secrets = SecretsProvider(boto3_client=self._clients["secretsmanager"])
            return lambda: str(secrets.get(name, max_age=300))
        parameters = SSMProvider(boto3_client=self._clients["ssm"])
        return lambda: str(parameters.get(name, max_age=300, decrypt=True))
