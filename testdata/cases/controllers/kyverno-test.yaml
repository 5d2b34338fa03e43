apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: controllers
policies: [policies.yaml]
resources: [resources.yaml]
exceptions: [exceptions.yaml]
results:
- policy: no-host-network
  rule: autogen-check
  kind: Deployment
  resources: [tug]
  result: fail
- policy: no-host-network
  rule: autogen-check
  kind: DaemonSet
  resources: [radar-north]
  result: skip
- policy: no-host-network
  rule: autogen-cronjob-check
  kind: CronJob
  resources: [dredge]
  result: pass
# The labels that count are the template's, not the controller's own.
- policy: crewed
  rule: autogen-check
  kind: Deployment
  resources: [tug]
  result: fail
- policy: crewed
  rule: autogen-check
  kind: DaemonSet
  resources: [radar-north]
  result: pass
- policy: crewed
  rule: autogen-cronjob-check
  kind: CronJob
  resources: [dredge]
  result: pass
