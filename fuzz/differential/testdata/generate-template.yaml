# Objects from a template.
apiVersion: policies.kyverno.io/v1beta1
kind: GeneratingPolicy
metadata: {name: generate-template}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  generate:
  - template:
      interpolate: cel
      value: |
        apiVersion: v1
        kind: Service
        metadata:
          name: (( object.metadata.name ))-(( size(object.spec.containers) ))
          namespace: (( object.metadata.namespace ))
        spec:
          selector: (( object.metadata.labels ))
          publishNotReadyAddresses: (( object.spec.?hostNetwork.orValue(false) ))
          ports:
          - name: "(( object.spec.containers[0].name ))"
            port: (( 80 + size(object.spec.containers) ))
