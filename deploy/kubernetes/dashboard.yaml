apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubbub-dashboard
spec:
  replicas: 1
  selector:
    matchLabels: {app: hubbub-dashboard}
  template:
    metadata:
      labels: {app: hubbub-dashboard}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or a service would set HUBBUB_DASHBOARD_PORT to a URL
      containers:
        - name: dashboard
          image: hubbub
          args: [dashboard]
          envFrom:
            - secretRef: {name: hubbub}
          ports:
            - {name: http, containerPort: 8471}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          startupProbe:  # longer than --wait-store
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 18
          livenessProbe:
            tcpSocket: {port: http}  # its /healthz asks the store, which a restart can't mend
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
  name: hubbub-dashboard
spec:
  selector: {app: hubbub-dashboard}
  ports:
    - {name: http, port: 8471, targetPort: http}
