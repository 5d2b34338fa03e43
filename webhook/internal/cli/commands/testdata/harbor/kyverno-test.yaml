apiVersion: cli.kyverno.io/v1alpha1
kind: Test
policies: [policies.yaml]
resources: [resources.yaml]
exceptions: [exceptions.yaml]
targetResources: [existing.yaml]
clusterResources: [cluster.yaml]
apiCallResponses:
- {url: "https://tides.example/now", response: {statusCode: 200, body: {level: high}}}
globalContextEntries:
- name: crew
  data: {shift: {people: [{name: first, job: pilot}, {name: second, job: cook}]}}
  fieldPath: shift
  projections: [{name: pilots, path: "people[?job == 'pilot'].name"}]
results:
- {policy: harbor, rule: berth, resources: [tanker], result: fail}
- {policy: harbor, rule: berth, resources: [tug], result: skip}
- {policy: harbor, rule: copy-key, resources: [ferry], cloneSourceResource: source.yaml, generatedResource: expected.yaml, result: pass}
- {policy: harbor, rule: log-arrival, resources: [port/log], patchedResources: expected.yaml, result: pass}
checks:
- match: {resource: {metadata: {name: tanker}}, policy: {kind: ClusterPolicy}, rule: {ruleType: Validation}}
  assert:
    message: 3 berths, 1 crane, tide high, pilot first
    (length(name)): 5
  error: {status: pass}
