package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

const role = "STILE_TEST_ROLE"

// TestMain lets the test binary stand in for the program, or for a part of it.
func TestMain(m *testing.M) {
	switch os.Getenv(role) {
	case "verifier":
		main()
	case "printer":
		answers, _ := takeStdout()
		fmt.Print("a library's words")
		_, _ = answers.WriteString("an answer")
	case "hoarder":
		guardMemory()
		hoard := make([]byte, 64<<20)
		runtime.GC()
		time.Sleep(time.Minute)
		runtime.KeepAlive(hoard)
	default:
		m.Run()
	}
}

func TestAMovedTagIsSeenThroughThePipes(t *testing.T) {
	t.Setenv(role, "verifier")
	registry := testregistry.Start(t, testregistry.Options{})
	images := host.New(host.Config{Program: os.Args[0], AllowInsecure: true})
	defer images.Close()
	for range 2 {
		pushed := registry.PushImage("app:v1")
		answers, err := images.Lookup(t.Context(), engine.Query{
			Type: engine.QueryImages, Images: []engine.ImageQuery{{Ask: engine.AskDigest, Image: registry.Tag("app:v1").Name()}},
		})
		require.NoError(t, err)
		assert.JSONEq(t, `[{"digest": "`+pushed.DigestStr()+`"}]`, string(answers.JSON()))
	}
}

func TestWhatALibraryPrintsIsNoAnswer(t *testing.T) {
	t.Setenv(role, "printer")
	output, err := exec.CommandContext(t.Context(), os.Args[0]).Output()
	require.NoError(t, err)
	assert.Equal(t, "an answer", string(output))
}

func TestItEndsBeyondItsMemoryLimit(t *testing.T) {
	t.Setenv(role, "hoarder")
	t.Setenv("GOMEMLIMIT", "32MiB")
	output, err := exec.CommandContext(t.Context(), os.Args[0]).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "the limit is 33554432")
}
