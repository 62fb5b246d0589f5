# Stateless diagnosis, spread over the nodes. Monitoring keeps one record, so it belongs in compose.yaml.
# The Secret `qdvmd` must hold a `token`; see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qdvmd
spec:
  selector:
    matchLabels: { app: qdvmd }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: qdvmd }
    spec:
      enableServiceLinks: false # or the Service would set QDVMD_PORT to a URL
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: qdvmd }
      containers:
        - name: qdvmd
          image: qdvmd:local-cpu
          imagePullPolicy: Never # import it on each node, or name a registry of yours and drop this line
          args: [serve, --backend, onnx, --token-file, /secrets/qdvmd/token]
          ports: [{ name: http, containerPort: 8000 }]
          resources:
            requests: { cpu: "1", memory: 384Mi }
            limits: { memory: 2Gi }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 300 # a node with a CPU unlike the builder's compiles first
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] } # until the Service has stopped sending requests here
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: token, mountPath: /secrets/qdvmd, readOnly: true }
            - { name: state, mountPath: /var/lib/qdvmd }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: token, secret: { secretName: qdvmd } }
        - { name: state, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: qdvmd
spec:
  selector: { app: qdvmd }
  ports: [{ name: http, port: 8000, targetPort: http }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: qdvmd
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: qdvmd }
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
