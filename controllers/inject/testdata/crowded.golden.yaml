apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: roots,egress-pacer-tools
    egress-pacer.io/exclude-containers: logs
    egress-pacer.io/memory-limit: 64Mi
    egress-pacer.io/no-proxy: orders,*.corp.example
    egress-pacer.io/skip-env: aws_ca_bundle, DENO_CERT
  labels:
    capture: aliases
    egress-pacer.io/sidecar-version: 1.0.0
  name: shop
  namespace: shop
spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: HTTPS_PROXY
      valueFrom:
        secretKeyRef:
          key: url
          name: proxy
    - name: JAVA_TOOL_OPTIONS
      value: -Xmx256m
    - name: HTTPS_PROXY
      value: http://127.0.0.1:24785
    - name: https_proxy
      value: http://127.0.0.1:24785
    - name: HTTP_PROXY
      value: http://127.0.0.1:24785
    - name: http_proxy
      value: http://127.0.0.1:24785
    - name: NO_PROXY
      value: localhost,127.0.0.1,::1,.svc,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,fd00:ec2::254,fd00:ec2::23,fd20:ce::254,168.63.129.16,100.100.100.200,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST),orders,.corp.example
    - name: no_proxy
      value: localhost,127.0.0.1,::1,.svc,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,fd00:ec2::254,fd00:ec2::23,fd20:ce::254,168.63.129.16,100.100.100.200,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST),orders,.corp.example
    - name: NODE_USE_ENV_PROXY
      value: "1"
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
    - name: JAVA_TOOL_OPTIONS
      value: -Djavax.net.ssl.trustStore=/egress-pacer/truststore.jks $(JAVA_TOOL_OPTIONS)
        -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=24785 -Dhttps.proxyHost=127.0.0.1
        -Dhttps.proxyPort=24785 -Dhttp.nonProxyHosts=localhost|*.localhost|127.0.0.1|[::1]|*.svc|kubernetes.default|*.kubernetes.default|kubernetes.default.svc|*.kubernetes.default.svc|kubernetes.default.svc.cluster.local|*.kubernetes.default.svc.cluster.local|169.254.169.254|169.254.170.23|[fd00:ec2::254]|[fd00:ec2::23]|[fd20:ce::254]|168.63.129.16|100.100.100.200|metadata|*.metadata|metadata.google.internal|*.metadata.google.internal|$(KUBERNETES_SERVICE_HOST)|*.$(KUBERNETES_SERVICE_HOST)|orders|*.orders|*.corp.example
    envFrom:
    - configMapRef:
        name: web
    image: example.com/web:1
    name: web
    ports:
    - containerPort: 24780
    readinessProbe:
      tcpSocket:
        port: 24783
    resources:
      limits:
        cpu: 500m
        memory: 512Mi
      requests:
        cpu: 500m
        memory: 512Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    volumeMounts:
    - mountPath: /roots
      name: roots
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      readOnly: true
      subPath: web
    - mountPath: /etc/hosts
      name: egress-pacer-hosts
      subPath: web
    workingDir: /srv
  - image: example.com/logs:1
    name: logs
    resources:
      limits:
        cpu: 500m
        memory: 512Mi
      requests:
        cpu: 500m
        memory: 512Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
  hostAliases:
  - hostnames:
    - db.corp.example
    ip: 192.0.2.7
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
    - --admin=127.0.0.1:24782
    - --first-host=api.example.com
    - --app-port=24780
    - --app-port=24783
    - --app=migrate=127.0.0.1:24784
    - --container=migrate
    - --app=web=127.0.0.1:24785
    - --container=web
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
      value: '{"hostsFiles":true,"bypass":["localhost","127.0.0.1","::1",".svc","kubernetes.default","kubernetes.default.svc","kubernetes.default.svc.cluster.local","169.254.169.254","169.254.170.23","fd00:ec2::254","fd00:ec2::23","fd20:ce::254","168.63.129.16","100.100.100.200","metadata","metadata.google.internal","$(KUBERNETES_SERVICE_HOST)","orders",".corp.example"]}'
    - name: PACER_SIDECAR_VERSION
      value: 1.0.0
    image: example.com/egress-pacer:1
    lifecycle:
      postStart:
        exec:
          command:
          - /pacer
          - wait
          - --admin=127.0.0.1:24782
    name: egress-pacer
    resources:
      limits:
        cpu: 200m
        memory: 64Mi
      requests:
        cpu: 200m
        memory: 64Mi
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
    - --proxy=127.0.0.1:24784
    - --bypass=localhost,127.0.0.1,::1,.svc,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,fd00:ec2::254,fd00:ec2::23,fd20:ce::254,168.63.129.16,100.100.100.200,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST),orders,.corp.example
    - --skipped=AWS_CA_BUNDLE
    - --skipped=DENO_CERT
    command:
    - /egress-pacer-tools/pacer
    - trust
    image: example.com/migrate:1
    name: egress-pacer-trust-migrate
    resources:
      limits:
        cpu: 200m
        memory: 64Mi
      requests:
        cpu: 200m
        memory: 64Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    volumeMounts:
    - mountPath: /egress-pacer-tools
      name: egress-pacer-tools
      readOnly: true
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      subPath: migrate
  - args:
    - --listen=:24781
    env:
    - name: HTTPS_PROXY
      value: http://127.0.0.1:24784
    - name: https_proxy
      value: http://127.0.0.1:24784
    - name: HTTP_PROXY
      value: http://127.0.0.1:24784
    - name: http_proxy
      value: http://127.0.0.1:24784
    - name: NO_PROXY
      value: localhost,127.0.0.1,::1,.svc,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,fd00:ec2::254,fd00:ec2::23,fd20:ce::254,168.63.129.16,100.100.100.200,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST),orders,.corp.example
    - name: no_proxy
      value: localhost,127.0.0.1,::1,.svc,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,fd00:ec2::254,fd00:ec2::23,fd20:ce::254,168.63.129.16,100.100.100.200,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST),orders,.corp.example
    - name: NODE_USE_ENV_PROXY
      value: "1"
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
    image: example.com/migrate:1
    name: migrate
    resources:
      limits:
        cpu: 500m
        memory: 512Mi
      requests:
        cpu: 500m
        memory: 512Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    volumeMounts:
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      readOnly: true
      subPath: migrate
    - mountPath: /etc/hosts
      name: egress-pacer-hosts
      subPath: migrate
  - args:
    - --ca=/egress-pacer-tools/ca.crt
    - --dir=/egress-pacer
    - --proxy=127.0.0.1:24785
    - --bypass=localhost,127.0.0.1,::1,.svc,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local,169.254.169.254,169.254.170.23,fd00:ec2::254,fd00:ec2::23,fd20:ce::254,168.63.129.16,100.100.100.200,metadata,metadata.google.internal,$(KUBERNETES_SERVICE_HOST),orders,.corp.example
    - --declared=JAVA_TOOL_OPTIONS
    - --skipped=AWS_CA_BUNDLE
    - --skipped=DENO_CERT
    command:
    - /egress-pacer-tools/pacer
    - trust
    env:
    - name: HTTPS_PROXY
      valueFrom:
        secretKeyRef:
          key: url
          name: proxy
    - name: JAVA_TOOL_OPTIONS
      value: -Xmx256m
    envFrom:
    - configMapRef:
        name: web
    image: example.com/web:1
    name: egress-pacer-trust-web
    resources:
      limits:
        cpu: 200m
        memory: 64Mi
      requests:
        cpu: 200m
        memory: 64Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    volumeMounts:
    - mountPath: /egress-pacer-tools
      name: egress-pacer-tools
      readOnly: true
    - mountPath: /egress-pacer
      name: egress-pacer-trust
      subPath: web
    - mountPath: /roots
      name: roots
    workingDir: /srv
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile:
      type: RuntimeDefault
    sysctls:
    - name: net.ipv4.ip_unprivileged_port_start
      value: "0"
  serviceAccountName: shop
  volumes:
  - emptyDir: {}
    name: roots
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
