# A partner, with its keys and its stores on a volume each. Push the image of ../Dockerfile, and change
# the two images, NAME and URL below. Then:
#   kubectl apply --filename deploy/partner/kubernetes.yaml
# and for each maker:
#   kubectl exec hubbub-partner-0 -- hubbub partner add MAKER
#   kubectl exec hubbub-partner-0 -- cat makers/MAKER/partner.json > partner.json
#   kubectl exec hubbub-partner-0 -- cat makers/MAKER/pairing.json > pairing.json
# Put an ingress with TLS in front of the service. It must allow bodies of 4 MiB, and log no requests.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hubbub-partner
spec:
  replicas: 1  # never more: each would have keys of its own
  serviceName: hubbub-partner
  selector:
    matchLabels: {app: hubbub-partner}
  template:
    metadata:
      labels: {app: hubbub-partner}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or the service would set the port's variable to a URL
      securityContext: {fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      initContainers:
        - name: init
          image: registry.example.com/hubbub:0.3.0
          env:
            - {name: NAME, value: Example Foundation}
            - {name: URL, value: "https://partner.example.org"}
          command:
            - sh
            - -c
            - test -e partner.json -o -e partner.key || hubbub partner init --name "$NAME" --url "$URL" --store /store/partner.db
          volumeMounts: &volumes
            - {name: key, mountPath: /data}
            - {name: store, mountPath: /store}
          securityContext: &confined
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: partner
          image: registry.example.com/hubbub:0.3.0
          # Without --verifiers it would start one for each core of the node.
          args: [partner, serve, --host, 0.0.0.0, --verifiers, "2",
                 --metrics-host, 0.0.0.0, --metrics-port, "9472"]
          env:  # for serve, list, remove and clock
            - {name: HUBBUB_PARTNER_STORE, value: /store/partner.db}
          ports:
            - {name: http, containerPort: 8472}
            - {name: metrics, containerPort: 9472}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 15
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: *volumes
          securityContext: *confined
  volumeClaimTemplates:
    - metadata: {name: key}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: hubbub-partner
spec:
  selector: {app: hubbub-partner}
  ports:
    - {name: http, port: 8472, targetPort: http}
