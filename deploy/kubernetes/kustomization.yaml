# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]

images:
  - name: toolmend
    newName: registry.example.com/toolmend  # where you pushed the Dockerfile's image
    newTag: 0.3.0

# With no hash in their names, a change reaches the running pods, which reload it, and restarts none.
configMapGenerator:
  - name: toolmend-config
    files: [config/toolmend.yaml]
    options: {disableNameSuffixHash: true}
  - name: toolmend-tools
    files: [tools/find_order.yaml]  # list each of your tool files
    options: {disableNameSuffixHash: true}

# Copy .env.example to .env and fill it in. Git ignores the copy.
secretGenerator:
  - name: toolmend
    envs: [.env]
