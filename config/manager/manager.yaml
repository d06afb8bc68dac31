# Generated from charts/egress-pacer by make generate. Do not edit.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: egress-pacer
  namespace: "egress-pacer"
  labels:
    app.kubernetes.io/name: egress-pacer
    app.kubernetes.io/instance: "egress-pacer"
spec:
  replicas: 2
  # A Service takes a moment to route to a ready pod, and pods created meanwhile would get no sidecar.
  minReadySeconds: 3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: egress-pacer
      app.kubernetes.io/instance: "egress-pacer"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: egress-pacer
        app.kubernetes.io/name: egress-pacer
    spec:
      serviceAccountName: egress-pacer
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: "egress-pacer:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - --name=egress-pacer
            - --namespace=$(POD_NAMESPACE)
            - --cert-dir=/certs
            # Serve the webhook until the API server has stopped sending here, so no pod starts unpaced.
            - --shutdown-delay=3s
            - --log-level=info
            - --image=$(SIDECAR_IMAGE)
            - --image-pull-policy=IfNotPresent
            - --sidecar-resources={"limits":{"memory":"256Mi"},"requests":{"cpu":"10m","memory":"24Mi"}}
            - --cluster-policies
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: SIDECAR_IMAGE
              value: "egress-pacer:0.2.0"
          ports:
            - name: webhook
              containerPort: 9443
            - name: stream
              containerPort: 9444
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: certs
              mountPath: /certs
      volumes:
        - name: certs
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: egress-pacer
                    app.kubernetes.io/instance: "egress-pacer"
      nodeSelector:
        kubernetes.io/os: linux
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: egress-pacer
  namespace: "egress-pacer"
  labels:
    app.kubernetes.io/name: egress-pacer
    app.kubernetes.io/instance: "egress-pacer"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: egress-pacer
      app.kubernetes.io/instance: "egress-pacer"
---
# The manager fills this Secret. No data is listed here, so no upgrade or sync touches it.
apiVersion: v1
kind: Secret
metadata:
  name: egress-pacer-tls
  namespace: "egress-pacer"
  labels:
    app.kubernetes.io/name: egress-pacer
    app.kubernetes.io/instance: "egress-pacer"
---
apiVersion: v1
kind: Service
metadata:
  name: egress-pacer
  namespace: "egress-pacer"
  labels:
    app.kubernetes.io/name: egress-pacer
    app.kubernetes.io/instance: "egress-pacer"
spec:
  selector:
    app.kubernetes.io/name: egress-pacer
    app.kubernetes.io/instance: "egress-pacer"
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: stream
      port: 9444
      targetPort: stream
    - name: metrics
      port: 8080
      targetPort: metrics
