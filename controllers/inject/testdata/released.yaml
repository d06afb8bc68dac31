apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: egress-pacer-tools
  name: crawler
  namespace: shop
spec:
  containers:
  - env:
    - name: HTTPS_PROXY
      value: http://127.0.0.1:24781
    - name: https_proxy
      value: http://127.0.0.1:24781
    - name: HTTP_PROXY
      value: http://127.0.0.1:24781
    - name: http_proxy
      value: http://127.0.0.1:24781
    - name: NO_PROXY
      value: localhost,127.0.0.1,::1,.svc,.cluster.local,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST)
    - name: no_proxy
      value: localhost,127.0.0.1,::1,.svc,.cluster.local,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST)
    - name: NODE_USE_ENV_PROXY
      value: "1"
    - name: JDK_JAVA_OPTIONS
      value: '@/egress-pacer/java.options'
    - name: REQUESTS_CA_BUNDLE
      value: /egress-pacer/ca-requests.pem
    - name: SSL_CERT_FILE
      value: /egress-pacer/ca-bundle.pem
    - name: CURL_CA_BUNDLE
      value: /egress-pacer/ca-bundle.pem
    - name: AWS_CA_BUNDLE
      value: /egress-pacer/ca-bundle.pem
    - name: GIT_SSL_CAINFO
      value: /egress-pacer/ca-bundle.pem
    - name: GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
      value: /egress-pacer/ca-bundle.pem
    - name: NODE_EXTRA_CA_CERTS
      value: /egress-pacer/ca-extra.pem
    - name: DENO_CERT
      value: /egress-pacer/ca-extra.pem
    image: example.com/crawler:1
    name: app
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      readOnly: true
      subPath: app
  imagePullSecrets:
  - name: registry
  initContainers:
  - args:
    - --config=/egress-pacer-input/config.json
    - --labels-file=/egress-pacer-input/labels
    - --token-file=/egress-pacer-input/token
    - --manager=egress-pacer.egress-pacer.svc:9444
    - --state-dir=/egress-pacer-state/ca
    - --tools-dir=/egress-pacer-tools
    - --trust-dir=/egress-pacer
    - --memory-limit=$(PACER_MEMORY_LIMIT)
    - --admin=127.0.0.1:24780
    - --app=app=127.0.0.1:24781
    command:
    - /pacer
    env:
    - name: PACER_MEMORY_LIMIT
      valueFrom:
        resourceFieldRef:
          divisor: "0"
          resource: limits.memory
    - name: GOMAXPROCS
      value: "2"
    - name: PACER_MANAGER_CA
      value: the manager's CA
    - name: PACER_INJECTION
      value: '{"bypass":["localhost","127.0.0.1","::1",".svc",".cluster.local","kubernetes.default","kubernetes.default.svc","kubernetes.default.svc.cluster.local","169.254.169.254","169.254.170.23","metadata","metadata.google.internal","$(KUBERNETES_SERVICE_HOST)"]}'
    image: example.com/egress-pacer:1
    lifecycle:
      postStart:
        exec:
          command:
          - /pacer
          - wait
          - --admin=127.0.0.1:24780
    name: egress-pacer
    resources:
      limits:
        memory: 256Mi
      requests:
        cpu: 10m
        memory: 24Mi
    restartPolicy: Always
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /egress-pacer-input
      name: egress-pacer-input
      readOnly: true
    - mountPath: /egress-pacer-state
      name: egress-pacer-state
    - mountPath: /egress-pacer-tools
      name: egress-pacer-tools
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      readOnly: true
  - args:
    - --ca=/egress-pacer-tools/ca.crt
    - --dir=/egress-pacer
    - --proxy=127.0.0.1:24781
    - --bypass=localhost,127.0.0.1,::1,.svc,.cluster.local,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST)
    command:
    - /egress-pacer-tools/pacer
    - trust
    image: example.com/crawler:1
    name: egress-pacer-trust-app
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /egress-pacer-tools
      name: egress-pacer-tools
      readOnly: true
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      subPath: app
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  serviceAccountName: default
  volumes:
  - name: egress-pacer-input
    projected:
      sources:
      - configMap:
          items:
          - key: config.json
            path: config.json
          name: egress-pacer-config
          optional: true
      - downwardAPI:
          items:
          - fieldRef:
              fieldPath: metadata.labels
            path: labels
      - serviceAccountToken:
          audience: egress-pacer.io
          path: token
  - emptyDir:
      medium: Memory
    name: egress-pacer-state
  - emptyDir: {}
    name: egress-pacer-tools
  - emptyDir:
      medium: Memory
    name: egress-pacer-trust
status: {}
