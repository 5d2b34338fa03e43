{{- /*
Helm deletes the Service before the ClusterRoles. A fail-closed webhook that
covers those would then refuse the deletion that is to remove it. This hook has
the name of the webhooks' owner, so Helm deletes that first, while Stile still
answers. It has no rules, and needs no Pod to run.
*/ -}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stile.clusterMetadata" (list . ":webhooks") }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
