{{- if .Values.pool.enabled }}
# The same rights as in packaging/kubernetes/access.yaml, which says what each is for.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .Release.Name }}-pool, namespace: {{ .Values.pool.namespace }}}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [''], resources: [pods], verbs: [list, delete]}
  - {apiGroups: [''], resources: [secrets], verbs: [create]}
  - {apiGroups: [''], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}-pool, namespace: {{ .Values.pool.namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-pool}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-server, namespace: {{ .Release.Namespace }}}
{{- end }}
