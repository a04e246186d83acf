# `make test` needs only Go. `make tools` installs what the other targets and the skipped tests need.
SHELL := /usr/bin/env bash
.SHELLFLAGS := -euo pipefail -c
export PATH := $(CURDIR)/.tools/bin:$(PATH)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
PACKAGES ?= ./...
TESTFLAGS ?=

BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/paddock/paddock/internal/version.release=$(VERSION)'

.PHONY: build provider test lint tools generate fixtures dist race capi chaos bench clean

build:
	$(BUILD) -o dist/paddock-server ./cmd/server
	$(BUILD) -o dist/paddock ./cmd/paddock

# Apart from build, so that whoever needs no provider compiles nothing of Terraform's.
provider:
	$(BUILD) -o dist/terraform-provider-paddock ./cmd/terraform-provider-paddock

# gotestsum ends by listing each skipped test with its reason, and each failure with its output.
test:
	go tool -modfile=.ci/tools.mod gotestsum --format standard-quiet -- -timeout 20m $(TESTFLAGS) $(PACKAGES)

lint:
	.ci/lint

tools:
	.ci/tools

generate:
	go generate ./...

# Stores this release's databases and OpenAPI document, which later releases are then held to.
fixtures:
	$(if $(RELEASE),,$(error name the release, as in: make fixtures RELEASE=v1))
	go test ./test/compat -count 1 -run '^TestRecordRelease$$' -record '$(RELEASE)'

dist:
	rm -rf dist/release
	set -e; for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		suffix=$(VERSION)-$$GOOS-$$GOARCH$$(go env GOEXE); \
		$(BUILD) -o dist/release/paddock-server-$$suffix ./cmd/server; \
		$(BUILD) -o dist/release/paddock-$$suffix ./cmd/paddock; \
		$(BUILD) -o dist/release/terraform-provider-paddock-$$suffix ./cmd/terraform-provider-paddock; \
	done
	cd dist/release && shasum -a 256 *paddock-* > SHA256SUMS

# The race detector needs a C compiler, and makes tests several times as slow. So it gets those that keep
# the concurrent parts busy: the writer, the lease, the reconciler, the observer, changes, streams and deliveries.
RACE_TESTS = Concurrent|AtOnce$$|Share|Waiting|Lease|AtShutdown|Leads|NotYetSent|IsRolling|Health|WaveByWave|BadImage|Canary|PoolsAre|AStream|Retried
race:
	go test -race -vet=off -timeout 10m -run '$(RACE_TESTS)' ./store ./internal/coalesce ./internal/reconcile ./internal/webhook ./test/e2e

# Staged changes against the real controllers of Cluster API. Their first build takes minutes.
capi:
	.ci/capi test

chaos:
	PADDOCK_CHAOS_FAULTS=$${PADDOCK_CHAOS_FAULTS:-200} go test ./test/chaos -count 1 -v -timeout 2h

bench:
	go test ./test/bench -run '^$$' -bench . -benchtime 1x -timeout 2h

clean:
	rm -rf dist
