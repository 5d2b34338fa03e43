//go:build unix

package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

const asVerifier = "STILE_TEST_AS_VERIFIER"

// TestMain lets the test binary stand in for a verifier, which answers with its process id.
func TestMain(m *testing.M) {
	if os.Getenv(asVerifier) == "" {
		m.Run()
		return
	}
	err := protocol.Serve(context.Background(), os.Stdin, os.Stdout, func(protocol.Settings) protocol.Answerer {
		return always(protocol.Answer{Digest: strconv.Itoa(os.Getpid())})
	})
	if err != nil {
		panic(err)
	}
}

func newWithProcess(t *testing.T, config Config) *Host {
	t.Setenv(asVerifier, "1")
	h := New(config)
	t.Cleanup(h.Close)
	return h
}

func askProcess(t *testing.T, h *Host) protocol.Answer {
	return lookUntil(t.Context(), t, h, pod("shop", engine.ImageQuery{Ask: engine.AskDigest, Image: "registry.example.com/app:v1", SkipsCache: true}))[0]
}

func processID(t *testing.T, h *Host) int {
	answer := askProcess(t, h)
	id, err := strconv.Atoi(answer.Digest)
	require.NoError(t, err, answer.Error)
	return id
}

func hasEnded(id int) bool { return errors.Is(syscall.Kill(id, 0), syscall.ESRCH) }

func TestAVerifierThatIsKilledIsStartedAgain(t *testing.T) {
	var restarts atomic.Int32
	h := newWithProcess(t, Config{Program: os.Args[0], Count: func(event Event) {
		if event == Restarted {
			restarts.Add(1)
		}
	}})
	first := processID(t, h)
	require.Equal(t, first, processID(t, h))
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	second := processID(t, h)
	assert.NotEqual(t, first, second)
	assert.EqualValues(t, 1, restarts.Load())
	h.Close()
	assert.True(t, hasEnded(second))
	assert.Contains(t, askProcess(t, h).Error, "has been stopped")
}

func TestTheVerifierRunsOnlyWhileAPolicyNeedsIt(t *testing.T) {
	var changes []bool
	h := newWithProcess(t, Config{Program: os.Args[0], Running: func(isRunning bool) { changes = append(changes, isRunning) }})
	h.Need([]engine.Query{{Type: engine.QueryConfigMap}})
	assert.Empty(t, changes)
	h.Need([]engine.Query{{Type: engine.QueryImages}})
	assert.Equal(t, []bool{true}, changes)
	id := processID(t, h)
	h.Need(nil)
	assert.Equal(t, []bool{true, false}, changes)
	assert.Eventually(t, func() bool { return hasEnded(id) }, time.Minute, time.Millisecond)
}

func TestAMissingVerifierIsAnErrorUntilItIsInstalled(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	h := newWithProcess(t, Config{})
	assert.Contains(t, askProcess(t, h).Error, "stile-verifier is neither beside stile nor on PATH")
	own, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(own, filepath.Join(dir, protocol.Program)))
	assert.Eventually(t, func() bool { return askProcess(t, h).Error == "" }, time.Minute, 10*time.Millisecond)
}

func TestAVerifierOfAnotherVersionIsNotUsed(t *testing.T) {
	program := filepath.Join(t.TempDir(), protocol.Program)
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho stile-verifier protocol 0\n"), 0o700))
	assert.Contains(t, askProcess(t, newWithProcess(t, Config{Program: program})).Error, "another version")
}
