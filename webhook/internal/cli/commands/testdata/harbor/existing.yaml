apiVersion: v1
kind: ConfigMap
metadata: {name: log, namespace: port}
