apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: conditions}
spec:
  background: false
  rules:
  - name: range
    match: {any: [{resources: {kinds: [Service]}}]}
    validate:
      deny:
        conditions:
          any:
          - {key: '{{ request.object.spec.ports[].port }}', operator: AnyNotIn, value: 8000-8999}
  - name: duration
    match: {any: [{resources: {kinds: [Service]}}]}
    preconditions:
      all:
      - {key: "{{ request.object.metadata.annotations.lease || '' }}", operator: NotEquals, value: ''}
    validate:
      deny:
        conditions:
          all:
          - {key: '{{ request.object.metadata.annotations.lease }}', operator: GreaterThan, value: 2h}
  - name: missing-key
    match: {any: [{resources: {kinds: [Service]}}]}
    validate:
      deny:
        conditions:
          all:
          - {key: '{{ request.object.spec.type }}', operator: Equals, value: 'Node*'}
  - name: missing-key-in-a-message
    match: {any: [{resources: {kinds: [Service]}}]}
    validate:
      message: 'ask {{ request.object.metadata.labels.owner }}'
      deny:
        conditions:
          all:
          - {key: '{{ length(request.object.spec.ports) }}', operator: GreaterThan, value: 1}
  - name: nested-variable
    match: {any: [{resources: {kinds: [Service]}}]}
    context:
    - {name: ceilings, variable: {value: {quay: 8080, ferry: 8080, buoy: 9000}}}
    validate:
      foreach:
      - list: request.object.spec.ports
        deny:
          conditions:
            all:
            - {key: '{{ element.port }}', operator: GreaterThan, value: '{{ ceilings.{{ request.object.metadata.name }} }}'}
  - name: functions
    match: {any: [{resources: {kinds: [Service]}}]}
    context:
    - {name: ports, variable: {jmesPath: 'request.object.spec.ports[].port'}}
    validate:
      deny:
        conditions:
          any:
          - {key: '{{ ceil(avg(ports)) }}', operator: NotEquals, value: 8041}
          - {key: '{{ floor(avg(ports)) }}', operator: NotEquals, value: 8040}
          - {key: '{{ abs(subtract(min(ports), max(ports))) }}', operator: NotEquals, value: 79}
          - {key: "{{ join('+', map(&to_string(@), reverse(sort(ports)))) }}", operator: NotEquals, value: 8080+8001}
          - {key: '{{ min_by(request.object.spec.ports, &port).name }}', operator: NotEquals, value: admin}
          - {key: "{{ ends_with(not_null(request.object.spec.ports[5], 'none'), 'ne') }}", operator: NotEquals, value: true}
