apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolmend
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: toolmend}
