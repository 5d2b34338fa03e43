//go:build wasip1

// Command wasm is stile.wasm: the bridge as a WASI reactor. docs/playground-wasm.md describes its exports.
package main

import (
	"context"
	"runtime/debug"
	"unsafe"

	"github.com/stile-policy/stile/playground/internal/bridge"
)

// The buffers are global so that the collector keeps them while the host has their addresses.
var (
	state         bridge.Bridge
	input, output []byte
	tooLarge      bool
)

// With one thread, a collection holds up a verdict. The heap is small, so let it grow further between them.
func init() {
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(256 << 20)
}

//go:wasmexport stile_input
func reserveInput(size uint32) unsafe.Pointer {
	if tooLarge = size > bridge.MaxCallBytes; tooLarge {
		return nil
	}
	if uint32(cap(input)) <= size {
		input = make([]byte, size+1)
	}
	input = input[:size]
	return unsafe.Pointer(unsafe.SliceData(input))
}

//go:wasmexport stile_call
func call() uint32 {
	if tooLarge {
		output = bridge.Failure(bridge.ErrTooLarge)
	} else {
		output = state.Call(context.Background(), input)
	}
	return uint32(len(output))
}

//go:wasmexport stile_output
func outputAddress() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(output)) }

func main() {}
