GO      ?= go
LISTEN  ?= 127.0.0.1:9443
SEED    ?= 1
MODULES := $(patsubst %/go.mod,%,$(wildcard */go.mod))
# Every package of every module, as in ./engine/...
PACKAGES := $(MODULES:%=./%/...)
# One setting for every target, so that they share compiled packages.
export CGO_ENABLED = 0
WEB := playground/web
# npm writes this file last, when it installs.
WEB_PACKAGES := $(WEB)/node_modules/.package-lock.json
EMBEDDED_SITE := playground/cmd/stile-playground/site

# The nearest tag gives 1.2.3 or 1.2.3-4-g1a2b3c4, and a clone with none 0.0.0-g1a2b3c4.
DESCRIBED := $(shell git describe --tags --match 'v[0-9]*' --always --dirty 2>/dev/null)
VERSION   ?= $(or $(filter v%,$(DESCRIBED)),$(DESCRIBED:%=0.0.0-g%),0.0.0-unknown)
COMMIT    ?= $(or $(shell git rev-parse --verify --quiet HEAD 2>/dev/null),unknown)
SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --no-show-signature --format=%ct 2>/dev/null),0)
CLI       := github.com/stile-policy/stile/webhook/internal/cli/commands
PROTOCOL  := github.com/stile-policy/stile/webhook/internal/images/protocol
PROGRAMS  := ./webhook/cmd/stile ./webhook/cmd/stile-verifier
STAMP      = -X $(CLI).version=$(VERSION:v%=%) -X $(CLI).commit=$(COMMIT) -X $(PROTOCOL).release=$(VERSION:v%=%)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
IMAGE     ?= stile
TRIMPATH  ?= true

.DEFAULT_GOAL := help
.PHONY: help build run test conformance differential e2e chainsaw chainsaw-sample lint portable bench bench-cluster bench-gate bench-peers
.PHONY: playground playground-e2e bench-playground fuzz race soak soak-journal incidents
.PHONY: install dist dist-test docs-test cover

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/stile and bin/stile-verifier
	$(GO) build -ldflags '$(STAMP)' -o bin/ $(PROGRAMS)

install: ## Install stile and stile-verifier into GOBIN
	$(GO) install -ldflags '$(STAMP)' $(PROGRAMS)

dist: playground ## Write a release to dist/; takes VERSION, IMAGE and PLATFORMS; needs Node
	$(GO) run ./tools/cmd/dist -go '$(GO)' -version '$(VERSION:v%=%)' -commit '$(COMMIT)' -time '$(SOURCE_DATE_EPOCH)' \
		-ldflags '$(STAMP)' -trimpath=$(TRIMPATH) -image '$(IMAGE)' -platforms '$(PLATFORMS)'

dist-test: ## Install, release and import Stile from a clone, and use each result; needs Node
	tools/scripts/with-tools helm -- $(GO) test -tags e2e -count=1 -timeout 20m ./tools/e2e/distribution

docs-test: ## Run the commands and examples of the README and the docs, and check their links; needs curl
	tools/scripts/with-tools etcd kube-apiserver kubectl -- $(GO) test -tags e2e -count=1 ./tools/e2e/manual

# No example verifies an image, so this spares a first run the verifier's long build.
run: ## Serve the example policies on LISTEN, and show three decisions
	$(GO) build -ldflags '$(STAMP)' -o bin/stile ./webhook/cmd/stile
	@$(GO) build -o bin/demo ./webhook/internal/testenv/demo
	@exec bin/demo bin/stile testdata/examples $(LISTEN)

test: ## Run the tests, and the engine's again with released memory poisoned
	$(GO) test $(PACKAGES)
	$(GO) test -tags poison ./engine/...

cover: ## Fail if the tests reach too few statements, without the corpus; PARTS=engine or webhook selects one
	@GO=$(GO) tools/scripts/cover $(PARTS)

fuzz: $(WEB_PACKAGES) ## Run each fuzzer for FUZZTIME seconds, 600 by default; RUN=regexp selects some
	@GO=$(GO) tools/scripts/fuzz $(if $(value RUN),'$(value RUN)')

race: ## Swap policies under load, with the race detector; needs a C compiler
	CGO_ENABLED=1 $(GO) test -race -count=1 -run UnderLoad ./webhook/internal/serving/server

conformance: ## Run the public conformance corpus, if it is in ../shared/corpus
	@GO=$(GO) tools/scripts/conformance $(PACKAGES)

differential: ## Compare results and calls with the kyverno command on PATH; SEED chooses them
ifeq ($(wildcard ../shared/corpus/library),)
	@echo "differential: NOT RUN, because the corpus is absent (there is no ../shared/corpus)"
else
	tools/scripts/with-tools kyverno -- $(GO) test -C fuzz/differential -tags e2e -count=1 -timeout 2h ./... -seed $(SEED)
endif

$(WEB_PACKAGES): $(WEB)/package-lock.json
	cd $(WEB) && npm ci --ignore-scripts --no-audit --no-fund

playground: $(WEB_PACKAGES) ## Write the playground to dist/playground, and build bin/stile-playground; needs Node
	$(MAKE) -C playground wasm wasm-cel
	cd $(WEB) && npm run --silent build
	rm -rf $(EMBEDDED_SITE)/*
	cp -R dist/playground/. $(EMBEDDED_SITE)
	$(GO) build -o bin/stile-playground ./playground/cmd/stile-playground

playground-e2e: build playground ## Test the playground in Chromium, from PATH or CHROMIUM
	cd $(WEB) && npm test

e2e: playground-e2e ## Test in Chromium, and against a real kube-apiserver, which it installs if need be
	tools/scripts/with-tools etcd kube-apiserver kube-controller-manager kubectl helm kyverno cosign prometheus promtool -- $(GO) test -tags e2e -count=1 -p 1 -timeout 20m ./webhook/e2e/...

CHAINSAW_FLAGS = $(if $(SUITE),-suite $(SUITE)) $(if $(SHARD),-shard $(SHARD)) $(if $(value RUN),-run '$(value RUN)') $(if $(RESUME),-resume)

chainsaw: ## Run the corpus's Chainsaw tests; takes SUITE=name, SHARD=i/n, RUN=regexp and RESUME=1
chainsaw-sample: ## Run a fixed sample of the Chainsaw tests
chainsaw chainsaw-sample: build
ifeq ($(wildcard ../shared/corpus/cluster),)
	@echo "$@: NOT RUN, because the corpus is absent (there is no ../shared/corpus)"
else
	tools/scripts/with-tools etcd kube-apiserver kube-controller-manager kubectl chainsaw -- \
		$(GO) run ./webhook/conformance/chainsaw $(if $(filter %-sample,$@),-sample -clusters 3) $(CHAINSAW_FLAGS)
endif

lint: $(WEB_PACKAGES) ## Run go vet and golangci-lint, tests included, actionlint, tsc and ESLint
	$(GO) vet -tags e2e $(PACKAGES)
	tools/scripts/with-tools golangci-lint -- golangci-lint run $(PACKAGES)
	tools/scripts/with-tools actionlint -- actionlint .github/workflows/*.yml
	cd $(WEB) && npm run --silent lint

portable: ## Check that each module builds on its own, and the engine for WASM
	for module in $(MODULES); do GOWORK=off $(GO) build -C $$module ./... || exit; done
	GOWORK=off GOOS=wasip1 GOARCH=wasm $(GO) build -C engine -trimpath -gcflags=all=-l ./...

bench: ## Measure every speed and memory target
	$(MAKE) -C bench

bench-cluster: ## Measure the targets that need a real kube-apiserver
	$(MAKE) -C bench cluster

bench-playground: playground ## Measure the playground's first verdict and its answer to an edit
	cd $(WEB) && npm run --silent bench

bench-gate: ## Fail if the tree allocates more, scales worse or is slower than BASE
	$(MAKE) -C bench gate

bench-peers: ## Measure Stile beside its peers, into docs/performance.md
	$(MAKE) -C bench peers

soak: ## Check five million decisions while policies change, and that memory stays flat
	$(GO) test -tags e2e -count=1 -v -timeout 2h -run Soak ./webhook/e2e/stress -reviews 5000000

soak-journal: ## Check that no work is lost across kills, at full size and in 20,000 requests chosen by SEED
	tools/scripts/with-tools etcd kube-apiserver kube-controller-manager kubectl -- $(GO) test -tags e2e -count=1 -v -parallel 1 -timeout 1h \
		-run 'TestNoWorkIsLost|TestWorkFollowsTheModel' ./webhook/e2e/incluster -full -requests 20000 -seed $(SEED)

incidents: ## Replay the incidents of docs/reliability.md on a real control plane
	$(MAKE) -C bench incidents
