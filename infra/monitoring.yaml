AWSTemplateFormatVersion: "2010-09-09"
Description: Daybreak's alarms and dashboard. docs/runbook.md has a section for each alarm.

Parameters:
  Stack: {Type: String}
  AlarmEmail: {Type: String, Default: ""}
  WebhookQueue: {Type: String}
  EmailQueue: {Type: String}
  SnsQueue: {Type: String}
  SmsQueue: {Type: String}
  PythonQueue: {Type: String}
  WorkQueue: {Type: String}
  DeadDeliveryQueue: {Type: String}
  DeadWorkQueue: {Type: String}

Conditions:
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Resources:
  # Not encrypted with the AWS-managed key, which CloudWatch may not use. Alarms hold no user data.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  NoTick:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-NoTick"
      AlarmDescription: No tick has finished for 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: Ticks
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching

  CursorLag:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-CursorLag"
      AlarmDescription: Some slice of time has been unswept for over 40 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: CursorLagSeconds
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2400
      TreatMissingData: notBreaching

  OldestMessageWebhook:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-OldestMessage-Webhook"
      AlarmDescription: A message has waited for over 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref WebhookQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching

  OldestMessageEmail:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-OldestMessage-Email"
      AlarmDescription: A message has waited for over 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref EmailQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching

  OldestMessageSns:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-OldestMessage-Sns"
      AlarmDescription: A message has waited for over 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref SnsQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching

  OldestMessageSms:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-OldestMessage-Sms"
      AlarmDescription: A message has waited for over 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref SmsQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching

  OldestMessagePython:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-OldestMessage-Python"
      AlarmDescription: A message has waited for over 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref PythonQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching

  OldestMessageWork:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-OldestMessage-Work"
      AlarmDescription: A message has waited for over 30 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref WorkQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching

  DeadLettersDelivery:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-DeadLetters-Delivery"
      AlarmDescription: A dead-letter queue is not empty.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Ref DeadDeliveryQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  DeadLettersWork:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-DeadLetters-Work"
      AlarmDescription: A dead-letter queue is not empty.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Ref DeadWorkQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Failures:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-Failures"
      AlarmDescription: A send failed for good.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: Failed
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Unknowns:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-Unknowns"
      AlarmDescription: A send may or may not have arrived.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: Unknown
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Late:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-Late"
      AlarmDescription: A send was dropped because its window had closed.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: SkippedLate
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  AuditGap:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-AuditGap"
      AlarmDescription: Something was owed and has no ledger row.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: AuditMissing
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  AuditStuck:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-AuditStuck"
      AlarmDescription: A claim was open with nothing driving it.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: AuditStuck
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  NoAudit:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-NoAudit"
      AlarmDescription: No audit has finished for nine hours.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: AuditSegments
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 9
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching

  Unreadable:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-Unreadable"
      AlarmDescription: A stored item or a message could not be read.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: Unreadable
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  JobFailures:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub "${Stack}-JobFailures"
      AlarmDescription: Jobs have kept failing for 45 minutes.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Daybreak
      MetricName: JobFailures
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub "${Stack}-${AWS::Region}"
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "x": 0, "y": 0, "width": 12, "height": 7, "properties": {
            "title": "Sends by outcome", "region": "${AWS::Region}", "period": 900, "stat": "Sum", "stacked": true,
            "metrics": [
              ["Daybreak", "Delivered", "service", "${Stack}"],
              ["Daybreak", "Skipped", "service", "${Stack}"],
              ["Daybreak", "Cancelled", "service", "${Stack}"],
              ["Daybreak", "Failed", "service", "${Stack}"],
              ["Daybreak", "Unknown", "service", "${Stack}"]]}},
          {"type": "metric", "x": 12, "y": 0, "width": 12, "height": 7, "properties": {
            "title": "Lateness in seconds", "region": "${AWS::Region}", "period": 900, "stat": "p50",
            "metrics": [
              ["Daybreak", "LatenessSeconds", "service", "${Stack}", {"stat": "p50", "label": "p50"}],
              ["Daybreak", "LatenessSeconds", "service", "${Stack}", {"stat": "p90", "label": "p90"}],
              ["Daybreak", "LatenessSeconds", "service", "${Stack}", {"stat": "p99", "label": "p99"}],
              ["Daybreak", "LatenessSeconds", "service", "${Stack}", {"stat": "Maximum", "label": "Maximum"}]]}},
          {"type": "metric", "x": 0, "y": 7, "width": 12, "height": 7, "properties": {
            "title": "Cursor lag in seconds", "region": "${AWS::Region}", "period": 900, "stat": "Maximum",
            "metrics": [
              ["Daybreak", "CursorLagSeconds", "service", "${Stack}"]]}},
          {"type": "metric", "x": 12, "y": 7, "width": 12, "height": 7, "properties": {
            "title": "Retries and gaps", "region": "${AWS::Region}", "period": 900, "stat": "Sum",
            "metrics": [
              ["Daybreak", "Retried", "service", "${Stack}"],
              ["Daybreak", "Throttled", "service", "${Stack}"],
              ["Daybreak", "JobFailures", "service", "${Stack}"],
              ["Daybreak", "AuditMissing", "service", "${Stack}"],
              ["Daybreak", "AuditStuck", "service", "${Stack}"]]}},
          {"type": "metric", "x": 0, "y": 14, "width": 12, "height": 7, "properties": {
            "title": "Messages waiting", "region": "${AWS::Region}", "period": 900, "stat": "Maximum",
            "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WebhookQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${EmailQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SnsQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SmsQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${PythonQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WorkQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadDeliveryQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadWorkQueue}"]]}}
        ]}

Outputs:
  AlarmTopic: {Value: !Ref AlarmTopic}
