imagePullSecrets: [{name: pull}]
port: 10250
hostNetwork: true
shadow: true
exceptionNamespaces: ["*"]
extraArgs: [--pprof]
serviceAccount: {name: account, annotations: {a: b}}
rbac: {view: false, kyvernoRelease: "", extraRules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}
config:
  webhookAnnotations: {more: "x: y"}
  matchConditions: [{name: small, expression: 'size(request.name) < 9 && request.name != "a"'}]
metrics: {serviceMonitor: {enabled: true, labels: {release: prometheus}},
  prometheusRule: {enabled: true, labels: {release: prometheus}, without: [StileReviewsSlow]},
  dashboard: {enabled: true, annotations: {grafana_folder: Policy}}}
certManager: {enabled: true}
serviceToken: {enabled: true}
resources: {requests: null}
runAsUser: 1000680000
podLabels: {team: "1"}
podAnnotations: {a: b}
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
priorityClassName: system-cluster-critical
callers: {allow: [10.0.0.7, "fd00::/64", namespace/tunnel]}
