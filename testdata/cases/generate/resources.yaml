apiVersion: v1
kind: Namespace
metadata: {name: marina, labels: {berths: '12'}}
---
apiVersion: v1
kind: Namespace
metadata: {name: lagoon}
