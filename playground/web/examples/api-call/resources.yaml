apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: photos
  namespace: bakery
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
