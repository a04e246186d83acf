# Prometheus alerting rules. docs/runbook.md says what to do about each.
# They take the scrape job to be named paddock, as the chart's ServiceMonitor names it, and to cover one installation.
groups:
  - name: paddock
    rules:
      - alert: PaddockDown
        expr: absent(up{job="paddock"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Paddock answers.

      - alert: PaddockDatabaseDown
        expr: paddock_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database, and answers 503."

      - alert: PaddockHasNoLeader
        expr: sum(paddock_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica reconciles, so nothing reaches Rancher.

      - alert: PaddockRequestsFailing
        expr: |
          sum(rate(paddock_http_requests_total{status=~"5..", route!~"/healthz|/readyz|/metrics"}[5m]))
            / sum(rate(paddock_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end in a server error."

      - alert: PaddockRancherFailing
        expr: |
          sum(rate(paddock_rancher_requests_total{status=~"0|401|403|429|5.."}[10m]))
            / sum(rate(paddock_rancher_requests_total[10m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Rancher refuses or does not answer most calls.

      - alert: PaddockChangesWaiting
        expr: max(paddock_oldest_unwritten_change_age_seconds) > 900
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "An accepted change has waited {{ $value | humanizeDuration }} to reach Rancher."

      - alert: PaddockConfigsFailed
        expr: max(paddock_configs{state="Failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Rancher does not take {{ $value }} configs."

      - alert: PaddockConfigsHeld
        expr: max(paddock_configs{state="Held"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} configs wait for an operator's consent."

      - alert: PaddockConfigsDrifted
        expr: max(paddock_configs{state="Drifted"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} configs were changed in Rancher."

      - alert: PaddockPoolsFailing
        expr: max(paddock_pools{health="Failing"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The cloud does not make or delete the machines of {{ $value }} pools."

      - alert: PaddockPoolsStuck
        expr: sum(max by (health) (paddock_pools{health=~"Stalled|Blocked"})) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pools are Stalled or Blocked."

      - alert: PaddockPoolsDegraded
        expr: max(paddock_pools{health="Degraded"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pools have an unhealthy machine."

      - alert: PaddockPoolsUnseen
        expr: max(paddock_pools{health="Unknown"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Paddock cannot see {{ $value }} pools, so no staged change goes on there."

      - alert: PaddockStagedChangeHalted
        expr: max(paddock_staged_changes{state="Halted"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} staged changes have halted, and wait for an operator."

      - alert: PaddockDeliveriesLate
        expr: max(paddock_oldest_pending_delivery_age_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A webhook delivery has been pending for {{ $value | humanizeDuration }}."

      - alert: PaddockDeliveriesFailed
        expr: max(paddock_deliveries{state="failed"}) > max(paddock_deliveries{state="failed"} offset 1h)
        labels: {severity: warning}
        annotations:
          summary: Webhook deliveries have been given up in the last hour.
