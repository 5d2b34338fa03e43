apiVersion: v1
kind: ConfigMap
metadata: {name: master-charts, namespace: office}
data: {depth: 9m}
