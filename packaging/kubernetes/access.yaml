# The server's account, and all that its pools may do. Jobs have a namespace to themselves, since whoever can make a pod
# there can mount any of its Secrets.
apiVersion: v1
kind: Namespace
metadata: {name: ciorch}
---
apiVersion: v1
kind: Namespace
metadata:
  name: ciorch-jobs
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ciorch, namespace: ciorch}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ciorch-pool, namespace: ciorch-jobs}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [''], resources: [pods], verbs: [list, delete]}
  # Each goes with the Job that owns it.
  - {apiGroups: [''], resources: [secrets], verbs: [create]}
  # They alone tell why a Job has no pod.
  - {apiGroups: [''], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ciorch-pool, namespace: ciorch-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ciorch-pool}
subjects:
  - {kind: ServiceAccount, name: ciorch, namespace: ciorch}
