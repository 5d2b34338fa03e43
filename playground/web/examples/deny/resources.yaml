apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: bakery
spec:
  replicas: 1
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
      - name: checkout
        image: registry.example.com/checkout:1.4
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
  namespace: bakery
spec:
  replicas: 1
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
      - name: reports
        image: registry.example.com/reports:1.4
