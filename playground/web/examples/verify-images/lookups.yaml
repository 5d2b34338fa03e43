- type: image
  image: registry.example.com/bakery/oven:1.4
  digest: sha256:1c181ea30dd6ed7b272ec1aa120d011712eefe5b79a7411e0ecfdb7fe4dc236d
  signatures:
  - subject: https://git.example.com/bakery/oven/release.yaml
    issuer: https://id.example.com
- type: image
  image: registry.example.com/bakery/mixer:2.0
  digest: sha256:0cbe283f462f214aaf3cf411c57765396e335edb4812d1d5db930b23c71fa9b8
  signatures:
  - subject: https://git.example.com/bakery/mixer/preview.yaml
    issuer: https://id.example.com
