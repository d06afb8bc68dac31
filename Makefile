IMG ?= egress-pacer:dev
ARCH ?= $(shell go env GOARCH)
SOAK_DURATION ?= 30m
FUZZ_TIME ?= 30s
OLDEST_KUBERNETES := 1.32

# Programs are static. Only the race detector needs cgo.
export CGO_ENABLED := 0

MODULES := $(patsubst %/go.mod,%,./go.mod $(wildcard hack/*/go.mod test/*/go.mod))
VERSION := $(shell hack/version.sh '$(IMG)')
BUILD := go build -ldflags='-s -w -X github.com/egress-pacer/egress-pacer/pacer/version.stamped=$(VERSION)'
WITH_CONTROL_PLANE := hack/with-control-plane.sh
# `make vet` runs every check. `go test` would repeat a few, over all dependencies, for each kind of build.
TEST := test -count=1 -vet=off
RACE_TEST := $(TEST) -race
# These tests run other people's programs, which `make test` does not ask for.
PROGRAM_TESTS := '^Test(Curl|Node|LeafPassesOpenSSLsStrictChecks)$$'
# These simulate in virtual time on one goroutine, so the race detector would only make them five times slower.
# It sees the same code at work in the tests of the gate, the proxy and the manager.
SIMULATIONS := ./pacer/limiter ./pacer/fleet
CLUSTER_TEST := hack/with-tool.sh helm go $(TEST) -tags e2e -v

.PHONY: help build image-archive image-push package generate verify vet lint test test-oldest test-global test-programs test-chart fuzz vulncheck demo bench e2e e2e-runtimes soak

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Write manager, pacer and kubectl-pacer to bin/.
	$(BUILD) -o bin/ ./cmd/...

image-archive: ## Write the image IMG for ARCH to dist/image.tar, with no Docker engine.
	GOOS=linux GOARCH=$(ARCH) $(BUILD) -o dist/root/ ./cmd/manager ./cmd/pacer
	chmod 755 dist/root/*
	go -C hack/tools run ./imagearchive -name '$(IMG)' -arch $(ARCH) -user 65532:65532 -entrypoint /manager \
		-root '$(CURDIR)/dist/root' -output '$(CURDIR)/dist/image.tar'

image-push: ## Build IMG for amd64 and arm64 with Docker, and push it.
	docker buildx build --platform linux/amd64,linux/arm64 --build-arg 'IMG=$(IMG)' --tag '$(IMG)' --push .

package: ## Write the chart and the plugin to dist/release/. IMG's tag is their version.
	hack/with-tool.sh helm hack/package.sh '$(IMG)'

generate: ## Regenerate code, manifests, the chart's schema and the policy reference.
	hack/with-tool.sh helm hack/generate.sh

verify: ## Regenerate, and fail if that changed a file.
	hack/with-tool.sh helm hack/verify.sh

vet: ## Compile and vet every module, cluster and chart tests included.
	for module in $(MODULES); do go -C $$module vet -tags e2e,chart ./... || exit; done

lint: ## Run golangci-lint on every module and actionlint on the workflows.
	for module in $(MODULES); do (cd $$module && '$(CURDIR)/hack/with-tool.sh' golangci-lint golangci-lint run) || exit; done
	hack/with-tool.sh actionlint actionlint

# Many packages mostly wait, so more run at once than a small machine has cores. The integration tests judge real
# time, so they run alone. test/clients runs the pacer as a process, where the race detector would see only other
# people's clients.
test: ## Run the unit and envtest tests, most of them with the race detector.
	CGO_ENABLED=1 $(WITH_CONTROL_PLANE) go $(RACE_TEST) -p 4 -skip $(PROGRAM_TESTS) \
		$$(go list ./... | grep -v -e /test/integration -e /test/global $(SIMULATIONS:.%=-e '%$$'))
	go $(TEST) $(SIMULATIONS)
	go -C test/clients $(TEST) -skip $(PROGRAM_TESTS) ./...
	CGO_ENABLED=1 $(WITH_CONTROL_PLANE) go $(RACE_TEST) ./test/integration

test-oldest: ## Test the CRDs and the webhook on the oldest Kubernetes that is supported.
	KUBEBUILDER_ASSETS= KUBERNETES=$(OLDEST_KUBERNETES) $(WITH_CONTROL_PLANE) go $(TEST) -run 'APIServer|StoredPolicy' ./test/manager ./controllers/inject

test-global: ## Test three clusters on one valkey-server. GLOBAL_FLAGS=-full makes the outages long.
	$(WITH_CONTROL_PLANE) hack/with-tool.sh valkey-server go $(TEST) -timeout 15m ./test/global $(GLOBAL_FLAGS)

test-programs: ## Test the pacer against curl, node and openssl, which it needs.
	CGO_ENABLED=1 go $(RACE_TEST) -run $(PROGRAM_TESTS) ./pacer/certs
	go -C test/clients $(TEST) -run $(PROGRAM_TESTS) ./...

test-chart: ## Test the chart, its alerts and its dashboard. Needs prometheus and promtool.
	$(WITH_CONTROL_PLANE) hack/with-tool.sh helm go $(TEST) -tags chart ./test/chart ./test/monitoring

fuzz: ## Run each fuzz target for FUZZ_TIME.
	hack/fuzz.sh $(FUZZ_TIME)

vulncheck: ## Look for known vulnerabilities in the three programs.
	hack/with-tool.sh govulncheck govulncheck ./cmd/...

demo: ## Show the same callers without and with a policy. Needs no cluster.
	@$(WITH_CONTROL_PLANE) go run ./test/demo

bench: ## Measure the pacer beside its peers. Needs Linux, nginx, wrk and h2load.
	$(WITH_CONTROL_PLANE) hack/with-tool.sh caddy hack/with-tool.sh traefik hack/with-tool.sh valkey-server go -C test/bench run . $(BENCH_FLAGS)

e2e: ## Test on the cluster that KUBECONFIG names. CONTRIBUTING.md says what it needs.
	test/runtimes/prepare.sh
	$(CLUSTER_TEST) -timeout 15m -parallel 8 -p 1 ./test/e2e ./test/runtimes $(E2E_FLAGS)

e2e-runtimes: ## Test the table of language runtimes on that cluster.
	test/runtimes/prepare.sh all
	$(CLUSTER_TEST) -timeout 30m -parallel 8 ./test/runtimes -all $(E2E_FLAGS)

soak: ## Run mixed traffic and faults on that cluster for SOAK_DURATION.
	$(CLUSTER_TEST) -timeout 0 ./test/soak -duration $(SOAK_DURATION)
