apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: 00000000-0000-4000-8000-000000000001
  kind: {group: apps, version: v1, kind: Deployment}
  resource: {group: apps, version: v1, resource: deployments}
  namespace: bakery
  name: menu
  operation: UPDATE
  userInfo:
    username: release-bot
    groups: [system:authenticated]
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: menu
      namespace: bakery
    spec:
      replicas: 20
      selector:
        matchLabels: {app: menu}
      template:
        metadata:
          labels: {app: menu}
        spec:
          containers:
          - name: menu
            image: registry.example.com/menu:1.4
  oldObject:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: menu
      namespace: bakery
    spec:
      replicas: 3
      selector:
        matchLabels: {app: menu}
      template:
        metadata:
          labels: {app: menu}
        spec:
          containers:
          - name: menu
            image: registry.example.com/menu:1.4
