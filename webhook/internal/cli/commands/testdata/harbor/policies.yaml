apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: harbor}
spec:
  background: false
  rules:
  - name: berth
    match: {any: [{resources: {kinds: [Service]}}]}
    context:
    - {name: berths, configMap: {namespace: port, name: berths}}
    - {name: cranes, apiCall: {urlPath: "/apis/port.example/v1/cranery?labelSelector=state=idle", jmesPath: "length(items)"}}
    - {name: tide, apiCall: {service: {url: "https://tides.example/now"}, jmesPath: level}}
    - {name: pilots, globalReference: {name: crew.pilots}}
    validate:
      message: "{{ berths.data.free }} berths, {{ cranes }} crane, tide {{ tide }}, pilot {{ pilots[0] }}"
      deny:
        conditions:
          all: [{key: "{{ length([berths, cranes, tide, pilots]) }}", operator: Equals, value: 4}]
  - name: copy-key
    match: {any: [{resources: {kinds: [Namespace]}}]}
    generate:
      apiVersion: v1
      kind: Secret
      name: key
      namespace: "{{ request.object.metadata.name }}"
      clone: {namespace: port, name: key}
  - name: log-arrival
    match: {any: [{resources: {kinds: [Namespace]}}]}
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, namespace: port, name: log}]
      patchStrategicMerge: {data: {last: "{{ request.object.metadata.name }}"}}
