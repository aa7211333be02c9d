# The server, with a pool in its own cluster. Apply access.yaml first, and put your image for `ciorch:latest`.
apiVersion: v1
kind: ConfigMap
metadata: {name: ciorch, namespace: ciorch}
data:
  ciorch.yaml: |
    listen: 0.0.0.0:8750
    agent: false
    pools:
      cluster:
        driver: kubernetes
        labels: [ubuntu-latest]
        namespace: ciorch-jobs
        image: ciorch:latest
        server-url: http://ciorch.ciorch.svc:8750
        tolerations: ['nvidia.com/gpu:NoSchedule']
        pod-template: pod.yaml
  pod.yaml: |
    spec:
      containers:
        - name: job
          resources: {requests: {cpu: 1, memory: 1Gi}}
        - name: service
          resources: {requests: {cpu: 100m, memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: ciorch, namespace: ciorch}
spec:
  selector: {app.kubernetes.io/name: ciorch}
  ports: [{name: http, port: 8750}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ciorch, namespace: ciorch}
spec:
  # Its state is SQLite's and has one writer.
  replicas: 1
  serviceName: ciorch
  selector:
    matchLabels: {app.kubernetes.io/name: ciorch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ciorch}
    spec:
      serviceAccountName: ciorch
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: ciorch:latest
          command: [ciorch, serve, --config, /etc/ciorch/ciorch.yaml]
          env:
            - {name: CIORCH_HOME, value: /var/lib/ciorch/state}
            - {name: HOME, value: /tmp}
          ports: [{name: http, containerPort: 8750}]
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources: {requests: {cpu: 250m, memory: 256Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/ciorch}
            - {name: config, mountPath: /etc/ciorch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: ciorch}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
