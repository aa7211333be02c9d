# A Service alone would not do: it keeps the connections of a leader that hangs, and a rolling update would wait for
# ever for a standby to be ready.
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-balancer, namespace: {{ .Release.Namespace }}}
data:
  haproxy.cfg: | {{- include "ciorch.haproxy" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
spec:
  selector: {{- include "ciorch.labels" (list . "balancer") | nindent 4 }}
  ports: [{name: http, port: 8750}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-balancer, namespace: {{ .Release.Namespace }}}
spec:
  replicas: {{ .Values.balancer.replicas }}
  selector:
    matchLabels: {{- include "ciorch.labels" (list . "balancer") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ciorch.labels" (list . "balancer") | nindent 8 }}
      annotations: {checksum/config: {{ include "ciorch.haproxy" . | sha256sum | quote }}}
    spec:
      {{- include "ciorch.pod" (list . "balancer") | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: haproxy
          image: {{ .Values.balancer.image | quote }}
          # With no limit it sizes its tables by the limit on open files, which a container may have in the billions.
          command: [haproxy, -db, -n, '20000', -f, /etc/haproxy/haproxy.cfg]
          ports: [{name: http, containerPort: 8750}]
          readinessProbe:
            tcpSocket: {port: http}
          resources: {{ toJson .Values.balancer.resources }}
          {{- include "ciorch.container" . | nindent 10 }}
          volumeMounts: [{name: config, mountPath: /etc/haproxy}]
      volumes: [{name: config, configMap: {name: {{ .Release.Name }}-balancer}}]
