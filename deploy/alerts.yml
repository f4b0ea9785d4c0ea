# Prometheus alert rules. They expect every Holdfast process in a scrape job named "holdfast".
groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        expr: up{job="holdfast"} == 0 or absent(up{job="holdfast"})
        for: 2m
        labels: { severity: critical }
        annotations: { summary: A Holdfast process does not answer. }

      - alert: HoldfastDatabaseDown
        expr: min(holdfast_database_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: 'PostgreSQL does not answer, so no request can be taken.' }

      - alert: HoldfastBookingsStalled
        expr: max(holdfast_unfinished_oldest_seconds{kind="hold"}) > 120
        labels: { severity: critical }
        annotations: { summary: No worker is charging new bookings. Check the workers and Temporal. }

      - alert: HoldfastRequestsFailing
        expr: >
          sum(rate(holdfast_request_duration_seconds_count{status=~"5.."}[5m]))
          / sum(rate(holdfast_request_duration_seconds_count[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations: { summary: More than 2% of requests fail or are shed. }

      - alert: HoldfastGatewayDown
        expr: max(holdfast_breaker_state{state="CLOSED"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'The breaker is open, so bookings are pay-at-gate or refused.' }

      - alert: HoldfastRetryBudgetSpent
        expr: sum(rate(holdfast_gateway_retries_total{budget="refused"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: The gateway fails more often than the retry budget covers. }

      - alert: HoldfastPaymentUnknown
        expr: max(holdfast_unfinished_oldest_seconds{kind="unknown_payment"}) > 1200
        labels: { severity: warning }
        annotations: { summary: The gateway has not said for 20 minutes whether a driver was charged. }

      - alert: HoldfastRefundSlow
        expr: max(holdfast_unfinished_oldest_seconds{kind="refund"}) > 172800
        labels: { severity: warning }
        annotations: { summary: A refund has been under way for two days. }

      - alert: HoldfastOutboxBehind
        expr: max by (channel) (holdfast_outbox_lag_seconds) > 300
        labels: { severity: warning }
        annotations: { summary: 'The {{ $labels.channel }} channel is five minutes behind.' }

      - alert: HoldfastBooksDiffer
        expr: max(holdfast_attention_open{kind="audit_difference"}) > 0
        labels: { severity: critical }
        annotations: { summary: "Our books differ from the gateway's." }

      - alert: HoldfastNeedsAttention
        expr: max by (kind) (holdfast_attention_open) > 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: 'Items of kind {{ $labels.kind }} have needed a person for an hour.' }
