apiVersion: v1
kind: Namespace
metadata: {name: ferry}
---
apiVersion: v1
kind: Service
metadata: {name: tanker}
---
apiVersion: v1
kind: Service
metadata: {name: tug}
