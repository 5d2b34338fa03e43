apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata:
  name: signed
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchImageReferences:
  - glob: registry.example.com/harbor/*
  attestors:
  - name: release
    cosign:
      key:
        data: |
          -----BEGIN PUBLIC KEY-----
          MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEJ/m59r5hWAeEBmyw+02JOFSYssUY
          q7bkeHikksKZVD2jFiW8cdmh5oziKB/E15wKGkZBQLvhExE7U3+rATz6mg==
          -----END PUBLIC KEY-----
  - name: scanner
    cosign:
      keyless:
        identities:
        - {subjectRegExp: '/scan\.yaml$', issuer: "https://id.example.com"}
  attestations:
  - name: scan
    intoto: {type: "https://example.com/scan/v1"}
  validations:
  - expression: images.containers.all(i, verifyImageSignatures(i, [attestors.release]) > 0)
    message: an image is not signed
  - expression: images.containers.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.scanner]) > 0)
    message: an image has not been scanned
  - expression: images.containers.all(i, extractPayload(i, attestations.scan).predicate.critical == 0)
    message: an image has critical findings
