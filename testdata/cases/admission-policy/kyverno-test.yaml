apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: admission-policy
policies: [policies.yaml]
resources: [resources.yaml]
paramResources: [parameters.yaml]
results:
- policy: few-ports
  isValidatingAdmissionPolicy: true
  kind: Service
  resources: [buoy]
  result: pass
- policy: few-ports
  isValidatingAdmissionPolicy: true
  kind: Service
  resources: [quay]
  result: fail
