apiVersion: v1
kind: Namespace
metadata:
  name: catering
  labels:
    pods: "25"
