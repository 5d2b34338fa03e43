apiVersion: v1
kind: Pod
metadata: {name: ferry, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/ferry:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: leaky, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/leaky:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: unsigned, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/unsigned:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: self-scanned, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/self-scanned:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: unmocked, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/unmocked:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: by-digest, namespace: harbor}
spec:
  containers:
  - {name: main, image: "registry.example.com/harbor/ferry@sha256:e9087d0b20d80d3e12bc8530d883d7ad9c1eb3ebc5cb61824a2b460816503797"}
