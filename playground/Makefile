GO   ?= go
WASM ?= build/stile.wasm
TAGS ?=

# Without inlining (-l) and with its data joined, the file is a fifth smaller under gzip.
.PHONY: wasm wasm-cel
wasm: ## Build the engine for the page, into WASM
	GOOS=wasip1 GOARCH=wasm $(GO) build -tags '$(TAGS)' -buildmode=c-shared -trimpath -buildvcs=false -gcflags=all=-l -ldflags='-s -w' -o $(WASM).linked ./cmd/wasm
	$(GO) run ../tools/cmd/joindata $(WASM).linked $(WASM)

wasm-cel: ## Build it with CEL too, into build/stile-cel.wasm
	$(MAKE) wasm TAGS=cel WASM=build/stile-cel.wasm
