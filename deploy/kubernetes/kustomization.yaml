# These need a Redis of your own. Push the image of ../Dockerfile and name it below. Then:
#   kubectl create secret generic hubbub --from-literal=HUBBUB_STORE=rediss://... --from-literal=HUBBUB_TOKEN=...
#   kubectl apply --kustomize deploy/kubernetes
#   kubectl exec --stdin deploy/hubbub-aggregator -- hubbub publish /dev/stdin < hubbub.lock
# Turn off the access log of the ingress in front of the collector, since it holds addresses.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [collector.yaml, aggregator.yaml, dashboard.yaml]
images:
  - {name: hubbub, newName: registry.example.com/hubbub, newTag: 0.3.0}
