apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-server
  namespace: {{ .Release.Namespace }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
automountServiceAccountToken: {{ .Values.pool.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-server, namespace: {{ .Release.Namespace }}}
data:
  ciorch.yaml: | {{- include "ciorch.config" . | nindent 4 }}
---
# It names every server, for the balancer and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-servers
  namespace: {{ .Release.Namespace }}
  labels: {{- include "ciorch.labels" (list . "server") | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "ciorch.labels" (list . "server") | nindent 4 }}
  ports: [{name: http, port: 8750}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-server, namespace: {{ .Release.Namespace }}}
spec:
  replicas: {{ .Values.replicas }}
  # A new standby is there before an old server goes, for long enough that the balancer has found it.
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  minReadySeconds: 40
  selector:
    matchLabels: {{- include "ciorch.labels" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ciorch.labels" (list . "server") | nindent 8 }}
      annotations: {checksum/config: {{ include "ciorch.config" . | sha256sum | quote }}}
    spec:
      {{- include "ciorch.pod" (list . "server") | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-server
      containers:
        - name: server
          image: {{ required "set image to one that is built from packaging/kubernetes/Dockerfile" .Values.image | quote }}
          command: [ciorch, serve, --config, /etc/ciorch/ciorch.yaml]
          env:
            - {name: CIORCH_HOME, value: /var/lib/ciorch/state}
            - {name: HOME, value: /tmp}
            {{- range list "CIORCH_DATABASE" "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ required "set secret to the name of a Secret" $.Values.secret | quote }}
                  key: {{ . }}
                  optional: {{ ne . "CIORCH_DATABASE" }}
            {{- end }}
          ports: [{name: http, containerPort: 8750}]
          # Not /readyz, or a standby would never count as started.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources: {{ toJson .Values.resources }}
          {{- include "ciorch.container" . | nindent 10 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/ciorch}
            - {name: config, mountPath: /etc/ciorch}
            - {name: secret, mountPath: /etc/ciorch-secret}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: state, emptyDir: {sizeLimit: {{ .Values.scratchSize }}}}
        - {name: config, configMap: {name: {{ .Release.Name }}-server}}
        - {name: secret, secret: {secretName: {{ .Values.secret | quote }}}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .Release.Name }}-server, namespace: {{ .Release.Namespace }}}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "ciorch.labels" (list . "server") | nindent 6 }}
