// Package wasmtest builds stile.wasm and runs it under wazero, for tests.
package wasmtest

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// Build runs `make wasm` in the playground's folder, and returns the file.
func Build(t testing.TB, playground, tags string) []byte {
	path := filepath.Join(t.TempDir(), "stile.wasm")
	output, err := exec.CommandContext(t.Context(), "make", "-C", playground, "wasm", "WASM="+path, "TAGS="+tags).CombinedOutput()
	require.NoError(t, err, "%s", output)
	binary, err := os.ReadFile(path)
	require.NoError(t, err)
	return binary
}

// Instance is a running stile.wasm.
type Instance struct {
	// Now is the time that the instance sees. If it is zero, that is the real time.
	Now    time.Time
	module api.Module
}

// Start compiles and initializes a binary, which runs until the test ends.
func Start(t testing.TB, binary []byte) *Instance {
	ctx, config := t.Context(), wazero.NewRuntimeConfig()
	if folder, err := os.UserCacheDir(); err == nil {
		cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(folder, "stile-wazero"))
		require.NoError(t, err)
		config = config.WithCompilationCache(cache)
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, config)
	t.Cleanup(func() { require.NoError(t, runtime.Close(ctx)) })
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	instance := new(Instance)
	var err error
	instance.module, err = runtime.InstantiateWithConfig(ctx, binary, wazero.NewModuleConfig().
		WithStartFunctions("_initialize").WithStderr(os.Stderr).WithRandSource(rand.Reader).
		WithSysNanotime().WithWalltime(instance.walltime, 1))
	require.NoError(t, err)
	return instance
}

func (i *Instance) walltime() (seconds int64, nanoseconds int32) {
	now := i.Now
	if now.IsZero() {
		now = time.Now()
	}
	return now.Unix(), int32(now.Nanosecond())
}

// Call makes one call as the page does, and returns the reply.
func (i *Instance) Call(t testing.TB, input []byte) string {
	invoke := func(name string, arguments ...uint64) uint32 {
		results, err := i.module.ExportedFunction(name).Call(t.Context(), arguments...)
		require.NoError(t, err)
		return api.DecodeU32(results[0])
	}
	if address := invoke("stile_input", uint64(len(input))); address != 0 {
		require.True(t, i.module.Memory().Write(address, input))
	}
	length := invoke("stile_call")
	output, ok := i.module.Memory().Read(invoke("stile_output"), length)
	require.True(t, ok)
	return string(output)
}

// GzippedSize is what a browser would fetch.
func GzippedSize(t testing.TB, binary []byte) int {
	gzip := exec.CommandContext(t.Context(), "gzip", "-9")
	gzip.Stdin = bytes.NewReader(binary)
	compressed, err := gzip.Output()
	require.NoError(t, err)
	t.Logf("%d bytes, %d gzipped", len(binary), len(compressed))
	return len(compressed)
}
