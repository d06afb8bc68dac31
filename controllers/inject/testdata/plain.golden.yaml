apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: egress-pacer-tools
  labels:
    egress-pacer.io/sidecar-version: 1.0.0
  name: crawler
  namespace: shop
spec:
  containers:
  - env:
    - name: SSL_CERT_FILE
      value: /egress-pacer/ca-openssl.pem
    - name: GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
      value: /egress-pacer/ca-grpc.pem
    - name: HTTPLIB2_CA_CERTS
      value: /egress-pacer/ca-httplib2.pem
    - name: REQUESTS_CA_BUNDLE
      value: /egress-pacer/ca-requests.pem
    - name: CURL_CA_BUNDLE
      value: /egress-pacer/ca-curl.pem
    - name: NODE_EXTRA_CA_CERTS
      value: /egress-pacer/ca-extra.pem
    - name: DENO_CERT
      value: /egress-pacer/ca-extra.pem
    - name: GIT_SSL_CAPATH
      value: /egress-pacer/git
    - name: SYSTEM_WGETRC
      value: /egress-pacer/wgetrc
    - name: JDK_JAVA_OPTIONS
      value: '@/egress-pacer/java.options'
    - name: PYTHONPATH
      value: /egress-pacer/python
    - name: PHP_INI_SCAN_DIR
      value: :/egress-pacer/php/own:/egress-pacer/php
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
    - mountPath: /etc/hosts
      name: egress-pacer-hosts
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
    - --hosts-dir=/egress-pacer-hosts
    - --memory-limit=$(PACER_MEMORY_LIMIT)
    - --admin=127.0.0.1:24780
    - --first-host=api.example.com
    - --container=app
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
      value: '{"hostsFiles":true,"hostsOnly":true,"bypass":["localhost","127.0.0.1","::1",".svc",".cluster.local","kubernetes.default","kubernetes.default.svc","kubernetes.default.svc.cluster.local","169.254.169.254","169.254.170.23","fd00:ec2::254","fd00:ec2::23","fd20:ce::254","168.63.129.16","100.100.100.200","metadata","metadata.google.internal","$(KUBERNETES_SERVICE_HOST)"]}'
    - name: PACER_SIDECAR_VERSION
      value: 1.0.0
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
    - mountPath: /egress-pacer-hosts
      name: egress-pacer-hosts
  - args:
    - --ca=/egress-pacer-tools/ca.crt
    - --dir=/egress-pacer
    - --proxy=
    - --bypass=
    command:
    - /egress-pacer-tools/pacer
    - trust
    image: example.com/crawler:1
    name: egress-pacer-trust-app
    resources:
      limits:
        memory: 256Mi
      requests:
        cpu: 10m
        memory: 24Mi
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
    sysctls:
    - name: net.ipv4.ip_unprivileged_port_start
      value: "0"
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
  - emptyDir:
      medium: Memory
    name: egress-pacer-hosts
status: {}
