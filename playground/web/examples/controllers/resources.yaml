apiVersion: apps/v1
kind: Deployment
metadata:
  name: oven
  namespace: bakery
spec:
  replicas: 2
  selector:
    matchLabels: {app: oven}
  template:
    metadata:
      labels: {app: oven}
    spec:
      containers:
      - name: oven
        image: registry.example.com/oven:latest
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: stocktake
  namespace: bakery
spec:
  schedule: "0 4 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: stocktake
            image: registry.example.com/stocktake:1.4
