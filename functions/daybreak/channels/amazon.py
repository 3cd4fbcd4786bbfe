"""What an answer from SES or SNS means for a send."""

from collections.abc import Callable
from typing import Any

from botocore import exceptions

from daybreak.aws.clients import error_code
from daybreak.core.send import Result

_THROTTLED = {
    "TooManyRequestsException",
    "LimitExceededException",
    "Throttling",
    "ThrottlingException",
    "Throttled",
    "KMSThrottling",
}
_PERMANENT = {"MessageRejected", "BadRequestException", "InvalidParameter", "ParameterValueInvalid"}
_NEVER_LEFT = (
    exceptions.EndpointConnectionError,
    exceptions.ConnectTimeoutError,
    exceptions.NoCredentialsError,
)


def result_of(call: Callable[[], dict[str, Any]]) -> Result:
    try:
        return Result.delivered(call()["MessageId"])
    except _NEVER_LEFT as error:
        return Result.retry(type(error).__name__)
    except exceptions.ClientError as error:
        code = error_code(error)
        if code in _THROTTLED:
            return Result.throttled(code)
        if code in _PERMANENT:
            return Result.permanent(code)
        if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500) >= 500:
            return Result.unknown(code)
        # A paused account or a missing permission: it was refused, and an operator may yet mend that.
        return Result.retry(code)
    except exceptions.BotoCoreError as error:
        return Result.unknown(type(error).__name__)
