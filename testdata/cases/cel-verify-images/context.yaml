apiVersion: cli.kyverno.io/v1alpha1
kind: Context
metadata:
  name: registry
spec:
  images:
  - image: registry.example.com/harbor/ferry:1
    digest: sha256:e9087d0b20d80d3e12bc8530d883d7ad9c1eb3ebc5cb61824a2b460816503797
    signatures:
    - key: &release |
        -----BEGIN PUBLIC KEY-----
        MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEJ/m59r5hWAeEBmyw+02JOFSYssUY
        q7bkeHikksKZVD2jFiW8cdmh5oziKB/E15wKGkZBQLvhExE7U3+rATz6mg==
        -----END PUBLIC KEY-----
    attestations:
    - subject: https://git.example.com/harbor/scan.yaml
      issuer: https://id.example.com
      type: https://example.com/scan/v1
      predicate: {critical: 0}
  - image: registry.example.com/harbor/leaky:1
    digest: sha256:75b9c8150c25672c4aeb6a70b3168ba3b90d70813233fe1d7d02cf4d2af9a6f2
    signatures:
    - key: *release
    attestations:
    - subject: https://git.example.com/harbor/scan.yaml
      issuer: https://id.example.com
      type: https://example.com/scan/v1
      predicate: {critical: 2}
  - image: registry.example.com/harbor/unsigned:1
    digest: sha256:ceffe727ab2fa2c7c3322ee4a1aa0c2d2a4664836c2133df93dd15055bb617be
    attestations:
    - subject: https://git.example.com/harbor/scan.yaml
      issuer: https://id.example.com
      type: https://example.com/scan/v1
      predicate: {critical: 0}
  - image: registry.example.com/harbor/self-scanned:1
    digest: sha256:10fcec9c2dfdc2e6e453294a23d266db38ee2167ad88b990a16082f262d012a8
    signatures:
    - key: *release
    attestations:
    - subject: https://git.example.com/harbor/preview.yaml
      issuer: https://id.example.com
      type: https://example.com/scan/v1
      predicate: {critical: 0}
