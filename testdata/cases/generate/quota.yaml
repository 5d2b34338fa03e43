apiVersion: v1
kind: ResourceQuota
metadata: {name: berths, namespace: marina}
spec: {hard: {pods: '12'}}
