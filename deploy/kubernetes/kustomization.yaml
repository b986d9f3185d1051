# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]

images:
  - name: toolmend
    newName: registry.example.com/toolmend  # where you pushed the Dockerfile's image
    newTag: 0.1.0

configMapGenerator:
  - name: toolmend
    literals:
      - TOOLMEND_UPSTREAM=https://api.openai.com/v1

# Copy .env.example to .env and fill it in. Git ignores the copy.
secretGenerator:
  - name: toolmend
    envs: [.env]
