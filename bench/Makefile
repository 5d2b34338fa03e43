BIN       := ../bin/bench
GO        ?= go
BENCH     ?= .
COUNT     ?= 1
BENCHTIME ?= 1s
RUNS      ?= 1

.PHONY: targets smoke gate gate-proof versus budgets go-bench peers cluster incidents programs

GATE = $(GO) run ./cmd/gate --go $(GO)
TARGETS = $(BIN)/targets --stile $(BIN)/stile --floor $(BIN)/floor --wire $(BIN)/wire
MEASURES_IMAGES = $(if $(findstring -only,$(TARGETS_FLAGS)),$(findstring images,$(TARGETS_FLAGS)),yes)
CLUSTER = ../tools/scripts/with-tools etcd kube-apiserver kube-controller-manager kubectl -- $(BIN)/cluster --stile $(BIN)/stile

# Measure Stile against its targets, into docs/performance.md, and fail if one is missed.
targets: programs
	$(if $(MEASURES_IMAGES),../tools/scripts/with-tools cosign kyverno --) $(TARGETS) --write $(TARGETS_FLAGS)

# The same in about a minute, with rough figures that go into no page.
smoke: TARGETS_FLAGS = --effort smoke
smoke: targets

# Fail if the tree has lost speed. BASE is the commit to compare with, and RUNS repeats the gate.
gate: programs
	for run in $$(seq $(RUNS)); do $(GATE) $(BASE:%=--base %) || $(GATE) $(BASE:%=--base %) || exit; done
	$(TARGETS) --effort gate --only server-tenants,resident,cel-resident

# Show that the gate fails on planted faults.
gate-proof:
	GO=$(GO) ./gate-proof

# The server's CPU time for a review, over that of the commit BASE.
versus: programs
	@test -n '$(BASE)' || { echo 'versus: give BASE=REVISION' >&2; exit 2; }
	rm -rf $(BIN)/.base && mkdir $(BIN)/.base
	git -C .. archive '$(BASE)' | tar -x -C $(BIN)/.base
	CGO_ENABLED=0 $(MAKE) -C $(BIN)/.base build
	mv $(BIN)/.base/bin/stile $(BIN)/base-stile && rm -rf $(BIN)/.base
	$(CLUSTER) --base $(BIN)/base-stile --only versus $(VERSUS_FLAGS)

# Set budgets.txt to what each request allocates now.
budgets:
	$(GATE) --update

# The Go benchmarks, in the format that benchstat reads.
go-bench:
	$(GO) test -run '^$$' -bench '$(BENCH)' -count $(COUNT) -benchtime $(BENCHTIME) -timeout 2h .

# Stile beside its peers, into docs/performance.md. WITHOUT lists peers to leave out.
peers: programs
	../tools/scripts/with-tools $(filter-out $(WITHOUT),opa kyverno) -- $(BIN)/peers --write \
		--stile $(BIN)/stile --floor $(BIN)/floor --psa $(BIN)/psa-webhook $(WITHOUT:%=--without %) $(PEERS_FLAGS)

# The targets that need a real control plane, into docs/performance.md and docs/reliability.md.
cluster: programs
	$(CLUSTER) --write $(CLUSTER_FLAGS)

# Those of them that replay a reported incident.
incidents: programs
	$(CLUSTER) --write --incidents $(INCIDENTS_FLAGS)

# Stile and the floor are built alike, so that only their code differs.
programs:
	cd ../webhook && CGO_ENABLED=0 $(GO) build -o $(BIN)/ ./cmd/stile ./cmd/stile-verifier
	CGO_ENABLED=0 $(GO) build -o $(BIN)/ ./cmd/...
