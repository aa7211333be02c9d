{{/* Takes a list of the chart's context and the name of a component. */}}
{{- define "ciorch.labels" -}}
app.kubernetes.io/name: ciorch
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The same. It keeps a component's pods on different nodes where it can. */}}
{{- define "ciorch.pod" -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
nodeSelector: {{ toJson (first .).Values.nodeSelector }}
tolerations: {{ toJson (first .).Values.tolerations }}
securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "ciorch.labels" . | nindent 8 }}
{{- end }}

{{- define "ciorch.container" -}}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{- define "ciorch.config" -}}
{{- $config := deepCopy .Values.config }}
{{- $_ := required "set config.bucket.url to s3://BUCKET" (dig "bucket" "url" "" $config) }}
{{- $_ := required "set config.public-url to the address that people use" (get $config "public-url") }}
{{- range list "listen" "agent" "secret-key-file" "tls" "database" }}
{{- if hasKey $config . }}{{ fail (printf "config.%s cannot be set with this chart" .) }}{{ end }}
{{- end }}
{{- $config = merge $config (dict "listen" "0.0.0.0:8750" "secret-key-file" "/etc/ciorch-secret/secret.key") }}
{{- $_ := set $config "agent" false }}
{{- if .Values.pool.enabled }}
{{- $pool := dict "driver" "kubernetes" "namespace" .Values.pool.namespace "image" .Values.image "labels" (list "ubuntu-latest") }}
{{- $_ := set $pool "server-url" (printf "http://%s.%s.svc:8750" .Release.Name .Release.Namespace) }}
{{- $config = merge $config (dict "pools" (dict "cluster" (mergeOverwrite $pool .Values.pool.settings))) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- define "ciorch.haproxy" -}}
resolvers cluster
    parse-resolv-conf
    hold valid 1s
defaults
    mode http
    timeout connect 2s
    timeout client 1h
    timeout server 1h
    retries 10
    option redispatch 1
listen ciorch
    bind :8750
    option httpchk GET /readyz
    server-template server {{ add .Values.replicas .Values.replicas }} {{ .Release.Name }}-servers.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:8750 resolvers cluster init-addr none check inter 500ms rise 1 fall 4 on-marked-down shutdown-sessions
{{ end }}
