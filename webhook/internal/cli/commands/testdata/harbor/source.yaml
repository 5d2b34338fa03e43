apiVersion: v1
kind: Secret
metadata: {name: key, namespace: port}
stringData: {gate: north}
