# An image whose entry point is the stile program.
image: stile:0.1.0
imagePullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2
# The webhook's port in the Pod, or on the node with hostNetwork.
port: 9443
# On the host's network, Pods' calls may arrive from their nodes' addresses, which are trusted. See callers.
hostNetwork: false
# Decide and count, but deny, change and write nothing.
shadow: false
# Take every policy's failurePolicy for Ignore: neither an error nor an outage then blocks a request.
forceFailurePolicyIgnore: false
# The API groups whose policies Stile serves. Leave one out for a Kyverno that runs beside it.
policyGroups: [kyverno.io, policies.kyverno.io]
# The namespaces that may hold PolicyExceptions, or "*" for all.
exceptionNamespaces: []
# The MiB of memory that namespaced policies may keep: one, a namespace's, and all. Raise the memory limit by twice what you add to "all".
tenantPolicyMiB: {policy: 4, namespace: 64, all: 112}
# Stile answers only the API server, which it knows by its address.
callers:
  # More sources to answer: addresses, ranges, or namespace/NAME for a namespace's Pods.
  allow: []
  # Know it by its client certificate instead: a ConfigMap with the key ca.crt, and the names that the certificate may have.
  clientCAConfigMap: ""
  clientNames: []
logFormat: json
# Write denials, with their whole reviews, to the Pod's log. Secrets' data is removed.
decisionLog:
  enabled: false
  # The percentage of the other decisions to log too.
  samplePercent: 0
# More flags for `stile serve`.
extraArgs: []

background:
  # The writes a second that generation, cleanup, reports and Events share.
  writeBudget: 50
  # The results that policy reports keep: all, failures or none.
  reports: all
  # wgpolicyk8s.io, openreports.io, or auto for the one in use. Only openreports.io has the chart install that API's CRDs.
  reportAPI: auto
  reportMinAge: 10s
  scanInterval: 1h
  events: true
  # Run the work in a Deployment of its own, and not in the webhook's Pods.
  separate: false
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 384Mi}

# These matter only once a policy has a rule about images.
imageVerification:
  # Where the Secrets that Pods and policies name may be read, beside Stile's own namespace; "*" is everywhere.
  # The right belongs to a user of its own, so no policy's API call has it.
  secretNamespaces: ["*"]
  # Credentials for every policy that is not namespaced: Secrets, as NAME or NAMESPACE/NAME, and helpers.
  pullSecrets: []
  credentialHelpers: [default, google, amazon, azure, github]
  allowInsecureRegistry: false
  # A TUF repository in place of Sigstore's public one, and a ConfigMap with its root.json under that key.
  tuf: {mirror: "", rootConfigMap: ""}
  cache: {enabled: true, ttl: 60m, size: 1000}

# For plain YAML. With Helm, use --create-namespace.
createNamespace: false
crds:
  # Helm installs each CRD that is absent, and upgrades only its own.
  install: true

serviceAccount:
  # The default is the release's name.
  name: ""
  annotations: {}
rbac:
  # Bind the built-in role `view`, for policies' API calls.
  view: true
  # Also aggregate the ClusterRoles labelled as parts of this Kyverno release; "" for none.
  kyvernoRelease: kyverno
  # More rules for policies' API calls.
  extraRules: []
  # What generate and mutate rules may write without a further grant. These are Kyverno's defaults.
  generateRules:
    - {apiGroups: [""], resources: [configmaps, resourcequotas, limitranges], verbs: &write [get, list, watch, create, update, patch, delete]}
    - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses, networkpolicies], verbs: *write}
    - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: *write}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}

# The settings ConfigMap. It has Kyverno's keys, and reloads without a restart.
config:
  resourceFilters: >-
    [Event,*,*] [*/*,kube-system,*] [*/*,kube-public,*] [*/*,kube-node-lease,*] [Node,*,*] [Node/?*,*,*]
    [APIService,*,*] [APIService/?*,*,*] [TokenReview,*,*] [SubjectAccessReview,*,*] [SelfSubjectAccessReview,*,*]
    [Binding,*,*] [Pod/binding,*,*] [ReplicaSet,*,*] [ReplicaSet/?*,*,*] [EphemeralReport,*,*] [ClusterEphemeralReport,*,*]
  # These four are separated by commas.
  excludeGroups: system:nodes
  excludeUsernames: ""
  excludeRoles: ""
  excludeClusterRoles: ""
  # namespaceSelector and objectSelector. To guard kube-system, take it out of both this and resourceFilters.
  webhooks:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  webhookAnnotations:
    admissions.enforcer/disabled: "true"
  webhookLabels: {}
  matchConditions: []
  defaultRegistry: docker.io
  enableDefaultRegistryMutation: true
  generateSuccessEvents: false
  # Only these actions have success Events, separated by commas; all if empty.
  successEventActions: ""

metrics:
  port: 8000
  # Kyverno's metric names too, for its dashboard and your alerts. A shadow never serves them.
  kyvernoNames: true
  serviceMonitor:
    enabled: false
    labels: {}
  # Alerts, on the series that the ServiceMonitor gathers. docs/metrics.md has a remedy for each.
  prometheusRule:
    enabled: false
    labels: {}
    # The names of alerts to leave out.
    without: []
  # A ConfigMap with a dashboard, and the labels by which Grafana's sidecar finds it.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}

certManager:
  enabled: false
  # An issuer that writes ca.crt. If empty, the chart makes a CA of its own.
  issuerRef: {}

# A projected token, sent with policies' service calls.
serviceToken:
  enabled: false
  audience: kyverno-svc.kyverno.io

# While some policy has a rule about images, a third of the memory limit is stile-verifier's.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 384Mi}
# 0 leaves the user to the image or the platform. It never runs as root.
runAsUser: 65532
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
