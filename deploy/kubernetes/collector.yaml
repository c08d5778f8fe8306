apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubbub-collector
spec:
  replicas: 2
  selector:
    matchLabels: {app: hubbub-collector}
  template:
    metadata:
      labels: {app: hubbub-collector}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or a service would set HUBBUB_DASHBOARD_PORT to a URL
      containers:
        - name: collector
          image: hubbub
          args: [collector, --metrics-host, 0.0.0.0, --metrics-port, "9470"]
          envFrom:
            - secretRef: {name: hubbub}
          ports:
            - {name: http, containerPort: 8470}
            - {name: metrics, containerPort: 9470}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          startupProbe:  # longer than --wait-store
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 18
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: hubbub-collector
spec:
  selector: {app: hubbub-collector}
  ports:
    - {name: http, port: 8470, targetPort: http}
