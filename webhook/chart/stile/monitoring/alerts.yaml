# The rules of the PrometheusRule. templates/monitoring.yaml puts in the release's name and namespace.

- alert: StileDown
  expr: |-
    absent(up{namespace="stile-system", job="stile-metrics"})
    or max by (namespace, job) (up{namespace="stile-system", job="stile-metrics"}) == 0
  for: 3m
  labels: {severity: critical}
  annotations:
    summary: No replica of Stile is up.
    description: Writes that a fail-closed policy matches are refused, and the other policies are not enforced.
    runbook: docs/metrics.md#stiledown

- alert: StileNotRegistered
  expr: max by (namespace) (stile_registered{namespace="stile-system", job="stile-metrics"}) == 0
  for: 10m
  labels: {severity: critical}
  annotations:
    summary: No replica of Stile keeps the webhooks current.
    description: New and changed policies may not be enforced.
    runbook: docs/metrics.md#stilenotregistered

- alert: StileReviewsRefused
  expr: |-
    sum by (namespace) (rate(stile_refused_reviews_total{namespace="stile-system", job="stile-metrics"}[5m]))
    > 0.05 * sum by (namespace) (rate(stile_reviews_total{namespace="stile-system", job="stile-metrics"}[5m]))
  for: 10m
  labels: {severity: critical}
  annotations:
    summary: Stile answers reviews with HTTP errors.
    description: More than one review is refused for each 20 that are decided. They follow the failure policy.
    runbook: docs/metrics.md#stilereviewsrefused

- alert: StileCallersRefused
  expr: sum by (namespace, check) (rate(stile_refused_callers_total{namespace="stile-system", job="stile-metrics", check!="path"}[5m])) > 0
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: Stile refuses a caller that may be an API server.
    description: "A caller keeps failing the check of its {{ $labels.check }}."
    runbook: docs/metrics.md#stilecallersrefused

- alert: StileReviewsSlow
  expr: histogram_quantile(0.95, sum by (namespace, le) (rate(stile_review_duration_seconds_bucket{namespace="stile-system", job="stile-metrics"}[5m]))) > 1
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Stile slows writes to the cluster.
    description: One review in 20 takes about a second or more.
    runbook: docs/metrics.md#stilereviewsslow

- alert: StileReplicaBehind
  expr: max by (namespace, pod) (stile_behind{namespace="stile-system", job="stile-metrics"}) == 1
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: A replica of Stile is out of service.
    description: "{{ $labels.pod }} has not seen the changes that another replica has."
    runbook: docs/metrics.md#stilereplicabehind

- alert: StileWatchesStale
  expr: max by (namespace, pod) (stile_stale_policy_kinds{namespace="stile-system", job=~"stile-(metrics|jobs)"}) > 0
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: Stile cannot watch policies.
    description: "{{ $labels.pod }} decides by the last policies that it saw."
    runbook: docs/metrics.md#stilewatchesstale

- alert: StilePoliciesBroken
  expr: max by (namespace) (stile_broken_policies{namespace="stile-system", job="stile-metrics"}) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Some stored policies do not run in full.
    description: "Policies that do not run in full: {{ $value }}. The requests that they match follow their failure policy."
    runbook: docs/metrics.md#stilepoliciesbroken

- alert: StileRuleErrors
  expr: sum by (namespace, policy) (rate(stile_rule_results_total{namespace="stile-system", job="stile-metrics", result="error"}[5m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: A policy keeps ending in errors.
    description: "Rules of {{ $labels.policy }} give no verdict, so requests follow its failure policy."
    runbook: docs/metrics.md#stileruleerrors

- alert: StileBackgroundDown
  expr: |-
    absent(up{namespace="stile-system", job="stile-jobs"})
    or max by (namespace, job) (up{namespace="stile-system", job="stile-jobs"}) == 0
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: No replica of Stile's background Deployment is up.
    description: Nothing is generated, cleaned up or reported.
    runbook: docs/metrics.md#stilebackgrounddown

- alert: StileJobsFailing
  expr: max by (namespace) (stile_failing_jobs{namespace="stile-system", job=~"stile-(metrics|jobs)"}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Generate or mutate-existing work keeps failing.
    description: "Jobs that keep failing: {{ $value }}."
    runbook: docs/metrics.md#stilejobsfailing

- alert: StileWorkDropped
  expr: sum by (namespace, what) (increase(stile_dropped_total{namespace="stile-system", job=~"stile-(metrics|jobs)", what=~"requests|ledger|report_results|decisions|panics"}[30m])) > 0
  labels: {severity: warning}
  annotations:
    summary: Stile lost work that it will not make up for.
    description: "It dropped {{ $labels.what }} in the last 30 minutes."
    runbook: docs/metrics.md#stileworkdropped

- alert: StileCertificateExpiring
  expr: min by (namespace) (stile_certificate_expiry_timestamp_seconds{namespace="stile-system", job="stile-metrics"}) - time() < 14 * 86400
  for: 1h
  labels: {severity: warning}
  annotations:
    summary: Stile's certificate is not being renewed.
    description: It has less than 14 days left. After that, the API server cannot call Stile.
    runbook: docs/metrics.md#stilecertificateexpiring

- alert: StileVerifierRestarting
  expr: sum by (namespace, pod) (increase(stile_verifier_restarts_total{namespace="stile-system", job=~"stile-(metrics|jobs)"}[30m])) > 2.5
  labels: {severity: warning}
  annotations:
    summary: stile-verifier keeps ending.
    description: "It restarted three times or more in 30 minutes in {{ $labels.pod }}. Verifications in flight end in errors."
    runbook: docs/metrics.md#stileverifierrestarting

- alert: StileTenantMemoryHigh
  expr: max by (namespace) (stile_tenant_policy_bytes{namespace="stile-system", job="stile-metrics"} / stile_tenant_policy_limit_bytes{namespace="stile-system", job="stile-metrics"}) > 0.85
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Namespaced policies are near their memory's bound.
    description: "They hold {{ $value | humanizePercentage }} of it. At the bound, new ones are refused."
    runbook: docs/metrics.md#stiletenantmemoryhigh
