apiVersion: v1
kind: ConfigMap
metadata: {name: logbook, namespace: marina}
data: {keeper: MARINA}
