name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        targets: [vet lint verify, test test-programs, test-oldest, test-global, test-chart, vulncheck]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - if: matrix.targets == 'test-chart'
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends prometheus
      - if: matrix.targets == 'test-global'
        uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.targets }}

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The upgrade test builds the last release.
      - name: Let the tests serve on ports 22, 80 and 443
        run: |
          sudo systemctl stop ssh.socket ssh.service
          sudo sysctl net.ipv4.ip_unprivileged_port_start=0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends nginx-light mmdebstrap debian-archive-keyring
      - name: Build the runtime images' file systems, which takes root
        run: |
          sudo RUNTIME_ROOTS="$HOME/runtimes" test/runtimes/prepare.sh
          sudo chown -R "$USER" "$HOME/runtimes"
          echo "RUNTIME_ROOTS=$HOME/runtimes" >>"$GITHUB_ENV"
      - uses: helm/kind-action@v1
        with:
          cluster_name: kind
          version: v0.30.0
      - run: hack/with-kind.sh make e2e
