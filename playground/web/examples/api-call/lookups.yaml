- type: apiCall
  url: /api/v1/namespaces/bakery/persistentvolumeclaims
  answer:
    items:
    - metadata: {name: orders}
    - metadata: {name: recipes}
