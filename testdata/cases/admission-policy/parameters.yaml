apiVersion: v1
kind: ConfigMap
metadata: {name: ports, namespace: office}
data: {most: '1'}
