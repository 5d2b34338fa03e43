- type: configMap
  namespace: platform
  name: directory
  answer:
    data:
      teams: bread,delivery
