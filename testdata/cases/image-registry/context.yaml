apiVersion: cli.kyverno.io/v1alpha1
kind: Context
metadata:
  name: registry
spec:
  images:
  - image: registry.example.com/harbor/ferry:1
    digest: sha256:e9087d0b20d80d3e12bc8530d883d7ad9c1eb3ebc5cb61824a2b460816503797
    config: {config: {User: pilot}}
  - image: docker.io/library/tug:latest
    config: {config: {User: root}}
