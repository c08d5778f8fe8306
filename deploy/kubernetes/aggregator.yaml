apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubbub-aggregator
spec:
  replicas: 1
  selector:
    matchLabels: {app: hubbub-aggregator}
  template:
    metadata:
      labels: {app: hubbub-aggregator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or a service would set HUBBUB_DASHBOARD_PORT to a URL
      containers:
        - name: aggregator
          image: hubbub
          args: [aggregator, --metrics-host, 0.0.0.0, --metrics-port, "9470"]
          envFrom:
            - secretRef: {name: hubbub}
          ports:
            - {name: metrics, containerPort: 9470}
          startupProbe:  # longer than --wait-store
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 18
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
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
