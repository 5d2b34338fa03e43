apiVersion: v1
kind: Pod
metadata: {name: ferry, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/ferry:1@sha256:e9087d0b20d80d3e12bc8530d883d7ad9c1eb3ebc5cb61824a2b460816503797"}
