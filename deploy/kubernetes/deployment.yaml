apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamfilter
spec:
  # No replicas: the autoscaler owns that number.
  selector:
    matchLabels:
      app.kubernetes.io/name: streamfilter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: streamfilter
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: streamfilter
          args: [worker, --wait-for-redis, --metrics-host, 0.0.0.0, --metrics-port, "9464"]
          env:
            - name: STREAMFILTER_URL
              valueFrom:
                secretKeyRef:
                  name: streamfilter
                  key: url
            - name: STREAMFILTER_NAME # autoscaler.yaml has it too, in the stream and the group.
              value: streamfilter
          ports:
            - name: metrics
              containerPort: 9464
          # /healthz follows the loop and not Redis, so an outage restarts nothing.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            # The worst case, batches of 1 MiB messages, takes about 1 GiB for each partition.
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
