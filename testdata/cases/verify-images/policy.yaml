apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: signed
spec:
  rules:
  - name: released
    match:
      any:
      - resources:
          kinds: [Pod]
    verifyImages:
    - imageReferences: ["registry.example.com/harbor/*"]
      failureAction: Enforce
      attestors:
      - entries:
        - keys:
            publicKeys: |
              -----BEGIN PUBLIC KEY-----
              MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEJ/m59r5hWAeEBmyw+02JOFSYssUY
              q7bkeHikksKZVD2jFiW8cdmh5oziKB/E15wKGkZBQLvhExE7U3+rATz6mg==
              -----END PUBLIC KEY-----
      attestations:
      - type: https://example.com/scan/v1
        attestors:
        - entries:
          - keyless:
              subject: https://git.example.com/*/scan.yaml
              issuer: https://id.example.com
              rekor: {url: "https://rekor.example.com"}
        conditions:
        - all:
          - {key: "{{ critical }}", operator: Equals, value: 0}
