apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: image-user
spec:
  rules:
  - name: not-root
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: The image runs as root.
      foreach:
      - list: request.object.spec.containers
        context:
        - name: data
          imageRegistry:
            reference: "{{ element.image }}"
        deny:
          conditions:
            any:
            - {key: "{{ data.configData.config.User }}", operator: Equals, value: root}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: image-user-cel
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
  - expression: object.spec.containers.all(c, image.GetMetadata(c.image).config.config.User != 'root')
