apiVersion: v1
kind: ConfigMap
metadata: {name: charts, namespace: lagoon}
data: {depth: 9m}
