{{- $v := .Values -}}
{{- if eq (toJson $v.port) (toJson $v.metrics.port) }}{{ fail "port and metrics.port must differ" }}{{ end -}}
{{- if and $v.decisionLog.samplePercent (not $v.decisionLog.enabled) }}{{ fail "decisionLog.samplePercent needs decisionLog.enabled" }}{{ end -}}
{{- if ne (not $v.callers.clientCAConfigMap) (not $v.callers.clientNames) }}{{ fail "callers.clientCAConfigMap and callers.clientNames go together" }}{{ end -}}
{{- if and $v.callers.clientCAConfigMap $v.callers.allow }}{{ fail "callers.allow cannot go with callers.clientCAConfigMap" }}{{ end -}}
{{- if gt (len .Release.Name) 53 }}{{ fail "the name must be at most 53 characters" }}{{ end -}}
{{- $roles := list "all" }}
{{- if $v.background.separate }}{{ $roles = list "webhook" "background" }}{{ end }}
{{- range $role := $roles }}
{{- $own := $v }}{{ $suffix := "" }}{{ $labels := "stile.labels" }}
{{- if eq $role "background" }}{{ $own = $v.background }}{{ $suffix = "-background" }}{{ $labels = "stile.backgroundLabels" }}{{ end }}
apiVersion: apps/v1
kind: Deployment
{{ include "stile.metadata" (list $ $suffix) }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    # On the host's network, a spare Pod may find no node with the port free.
    rollingUpdate: {{ if and $v.hostNetwork (eq $suffix "") }}{maxSurge: 0, maxUnavailable: 1}{{ else }}{maxSurge: 1, maxUnavailable: 0}{{ end }}
  selector:
    matchLabels:
      {{- include $labels $ | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include $labels $ | nindent 8 }}
        {{- range $key, $value := $v.podLabels }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
      {{- with $v.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "stile.serviceAccount" $ }}
      terminationGracePeriodSeconds: 45
      {{- if and $v.hostNetwork (eq $suffix "") }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with index $v $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- with $v.runAsUser }}
        runAsUser: {{ toJson . }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include $labels $ | nindent 14 }}
        {{- end }}
      containers:
        - name: stile
          image: {{ quote $v.image }}
          imagePullPolicy: {{ $v.imagePullPolicy }}
          args:
            - serve
            - --namespace={{ $.Release.Namespace }}
            - --name={{ $.Release.Name }}
            - --owner-cluster-role={{ $.Release.Name }}:webhooks
            - --listen=:{{ $v.port }}
            - --metrics-listen=:{{ $v.metrics.port }}
            {{- if eq (printf "%v" $v.metrics.kyvernoNames) "false" }}
            - --kyverno-metrics=false
            {{- end }}
            - --shutdown-delay=10s
            - --role={{ $role }}
            {{- with $v.policyGroups }}
            - --policy-groups={{ join "," . }}
            {{- end }}
            - --write-budget={{ $v.background.writeBudget }}
            - --reports={{ $v.background.reports }}
            {{- with $v.background.reportAPI }}
            - --report-api={{ . }}
            {{- end }}
            - --report-min-age={{ $v.background.reportMinAge }}
            - --scan-interval={{ $v.background.scanInterval }}
            - --events={{ $v.background.events }}
            - --cleanup-as=system:serviceaccount:{{ $.Release.Namespace }}:{{ $.Release.Name }}-cleanup-controller
            - --read-secrets-as=system:serviceaccount:{{ $.Release.Namespace }}:{{ $.Release.Name }}-image-verifier
            {{- with $v.imageVerification }}
            - --registry-credential-helper={{ join "," .credentialHelpers }}
            - --image-cache={{ .cache.enabled }}
            - --image-cache-ttl={{ .cache.ttl }}
            - --image-cache-size={{ .cache.size }}
            {{- range .pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
            {{- if .allowInsecureRegistry }}
            - --allow-insecure-registry
            {{- end }}
            {{- with .tuf.mirror }}
            - {{ quote (print "--tuf-mirror=" .) }}
            {{- end }}
            {{- if .tuf.rootConfigMap }}
            - --tuf-root=/etc/stile/tuf/root.json
            {{- end }}
            {{- end }}
            - --log-format={{ $v.logFormat }}
            {{- if $v.decisionLog.enabled }}
            - --decision-log=-
            {{- with $v.decisionLog.samplePercent }}
            - --decision-log-sample={{ . }}e-2
            {{- end }}
            {{- end }}
            {{- if $v.forceFailurePolicyIgnore }}
            - --forceFailurePolicyIgnore
            {{- end }}
            {{- if $v.shadow }}
            - --shadow
            {{- end }}
            {{- with $v.tenantPolicyMiB }}
            - --max-policy-bytes={{ mul .policy 1048576 }}
            - --max-namespace-policy-bytes={{ mul .namespace 1048576 }}
            - --max-tenant-policy-bytes={{ mul .all 1048576 }}
            {{- end }}
            {{- range $v.exceptionNamespaces }}
            - --exception-namespace={{ . }}
            {{- end }}
            {{- range $v.callers.allow }}
            - {{ quote (print "--allow-caller=" .) }}
            {{- end }}
            {{- if $v.callers.clientCAConfigMap }}
            - --client-ca=/etc/stile/clients/ca.crt
            {{- end }}
            {{- range $v.callers.clientNames }}
            - {{ quote (print "--client-name=" .) }}
            {{- end }}
            {{- if $v.certManager.enabled }}
            - --tls-cert=/etc/stile/tls/tls.crt
            - --tls-key=/etc/stile/tls/tls.key
            - --tls-ca=/etc/stile/tls/ca.crt
            {{- end }}
            {{- if $v.serviceToken.enabled }}
            - --service-token-file=/etc/stile/service/token
            {{- end }}
            {{- range $v.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ $v.port }}}
            - {name: metrics, containerPort: {{ $v.metrics.port }}}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if or $v.certManager.enabled $v.serviceToken.enabled $v.callers.clientCAConfigMap $v.imageVerification.tuf.rootConfigMap }}
          volumeMounts:
            {{- if $v.certManager.enabled }}
            - {name: tls, mountPath: /etc/stile/tls, readOnly: true}
            {{- end }}
            {{- if $v.serviceToken.enabled }}
            - {name: service-token, mountPath: /etc/stile/service, readOnly: true}
            {{- end }}
            {{- if $v.callers.clientCAConfigMap }}
            - {name: client-ca, mountPath: /etc/stile/clients, readOnly: true}
            {{- end }}
            {{- if $v.imageVerification.tuf.rootConfigMap }}
            - {name: tuf-root, mountPath: /etc/stile/tuf, readOnly: true}
            {{- end }}
      volumes:
        {{- with $v.imageVerification.tuf.rootConfigMap }}
        - name: tuf-root
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- with $v.callers.clientCAConfigMap }}
        - name: client-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- if $v.certManager.enabled }}
        - name: tls
          secret: {secretName: {{ $.Release.Name }}-cert-manager}
        {{- end }}
        {{- if $v.serviceToken.enabled }}
        - name: service-token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600, audience: {{ quote $v.serviceToken.audience }}}
        {{- end }}
      {{- end }}
---
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "stile.metadata" (list . "") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stile.labels" . | nindent 6 }}
