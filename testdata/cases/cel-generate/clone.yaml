apiVersion: v1
kind: ConfigMap
metadata: {name: charts, namespace: marina}
data: {depth: 9m}
