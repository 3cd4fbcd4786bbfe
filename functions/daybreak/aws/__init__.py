"""DynamoDB, SQS, EventBridge and CloudWatch behind the engine's ports."""
