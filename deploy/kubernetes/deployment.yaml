apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolmend
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: toolmend}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolmend}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8787"}
    spec:
      # The pause before SIGTERM, the drain, and time to flush the journal.
      terminationGracePeriodSeconds: 140
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: toolmend}
      containers:
        - name: toolmend
          image: toolmend
          args: [serve, --config, /etc/toolmend/config/toolmend.yaml, --drain-seconds, "120", --log-format, json]
          envFrom:
            - secretRef: {name: toolmend}
          ports:
            - {name: http, containerPort: 8787}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Requests keep arriving until every node has dropped the endpoint.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Whole folders: a file that is mounted with `subPath` never sees a change.
            - {name: config, mountPath: /etc/toolmend/config, readOnly: true}
            - {name: tools, mountPath: /etc/toolmend/tools, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            # Read-only, so that a pod without TOOLMEND_DATABASE stops instead of keeping a registry of its own.
            - {name: data, mountPath: /data, readOnly: true}
      volumes:
        - {name: config, configMap: {name: toolmend-config}}
        - {name: tools, configMap: {name: toolmend-tools}}
        - {name: tmp, emptyDir: {}}
        - {name: data, emptyDir: {}}
