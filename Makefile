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

.DEFAULT_GOAL := help
.PHONY: help build run test conformance differential e2e chainsaw chainsaw-sample lint portable bench bench-cluster bench-gate bench-peers
.PHONY: playground playground-e2e bench-playground

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/stile
	$(GO) build -o bin/stile ./webhook/cmd/stile

run: build ## Serve the example policies on LISTEN, and show three decisions
	@$(GO) build -o bin/demo ./webhook/internal/cmd/demo
	@exec bin/demo bin/stile testdata/examples $(LISTEN)

test: ## Run the tests, and the engine's again with released memory poisoned
	$(GO) test $(PACKAGES)
	$(GO) test -tags poison ./engine/...

conformance: ## Run the public conformance corpus, if it is in ../shared/corpus
	@GO=$(GO) hack/conformance $(PACKAGES)

differential: ## Compare results with the kyverno command, on requests derived from the corpus by SEED
ifeq ($(wildcard ../shared/corpus/library),)
	@echo "differential: NOT RUN, because the corpus is absent (there is no ../shared/corpus)"
else
	hack/with-tools kyverno -- $(GO) test -C fuzz/differential -tags e2e -count=1 -timeout 30m -seed $(SEED)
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
	hack/with-tools etcd kube-apiserver kube-controller-manager kubectl helm kyverno -- $(GO) test -tags e2e -count=1 -p 1 ./webhook/e2e/...

CHAINSAW_FLAGS = $(if $(SUITE),-suite $(SUITE)) $(if $(SHARD),-shard $(SHARD)) $(if $(value RUN),-run '$(value RUN)') $(if $(RESUME),-resume)

chainsaw: ## Run the corpus's Chainsaw tests; takes SUITE=name, SHARD=i/n, RUN=regexp and RESUME=1
chainsaw-sample: ## Run a fixed sample of the Chainsaw tests
chainsaw chainsaw-sample: build
ifeq ($(wildcard ../shared/corpus/cluster),)
	@echo "$@: NOT RUN, because the corpus is absent (there is no ../shared/corpus)"
else
	hack/with-tools etcd kube-apiserver kube-controller-manager kubectl chainsaw -- \
		$(GO) run ./webhook/conformance/chainsaw $(if $(filter %-sample,$@),-sample -clusters 3) $(CHAINSAW_FLAGS)
endif

lint: $(WEB_PACKAGES) ## Run go vet and golangci-lint, tests included, actionlint, tsc and ESLint
	$(GO) vet -tags e2e $(PACKAGES)
	hack/with-tools golangci-lint -- golangci-lint run $(PACKAGES)
	hack/with-tools actionlint -- actionlint .github/workflows/*.yml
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
