apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: standards}
spec:
  rules:
  - name: baseline
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      podSecurity: {level: baseline, version: latest}
  - name: restricted
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      podSecurity: {level: restricted, version: v1.25}
  - name: ports-for-gateways
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      podSecurity:
        level: baseline
        version: latest
        exclude: [{controlName: Host Ports, images: ['gateway:*']}]
