package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/suite/peers"
)

func parse(t *testing.T, line string) (*options, error) {
	t.Setenv("PATH", t.TempDir())
	self, err := os.Executable()
	require.NoError(t, err)
	return parseOptions(append([]string{"--stile", self, "--floor", self}, strings.Fields(line)...), io.Discard)
}

func TestOptions(t *testing.T) {
	o, err := parse(t, "--without psa --without opa --without kyverno --webhook-pid a=7 --webhook a=https://localhost/v?x=1")
	require.NoError(t, err)
	assert.Equal(t, []peers.Webhook{{Name: "a", URL: "https://localhost/v?x=1", PID: 7}}, o.Webhooks)
	assert.Empty(t, o.Programs.PSA+o.Programs.OPA+o.Programs.Kyverno)
	assert.False(t, o.AllowRemote)
}

func TestOnlyAFullRunIsWritten(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for line, want := range map[string]bool{"--write": true, "": false, "--write --smoke": false, "--write --without opa": false} {
		o, err := parse(t, "--psa "+self+" --opa "+self+" --kyverno "+self+" "+line)
		require.NoError(t, err)
		assert.Equal(t, want, o.write, line)
	}
}

func TestBadOptions(t *testing.T) {
	for line, want := range map[string]string{
		"--without psa --without opa":       "conda-forge kyverno-cli' or leave it out with --without kyverno",
		"--without stile":                   "must be psa, opa or kyverno",
		"--webhook https://localhost/?a=b":  "must be NAME=VALUE",
		"--webhook a=x --webhook a=y":       "given twice",
		"--webhook Stile=x":                 "is taken",
		"--webhook-pid a=1":                 "which no --webhook does",
		"--webhook a=x --webhook-pid a=0":   "not a process id",
		"--webhook a=x --webhook-ca a=none": "--webhook-ca: open none",
		"--rate NaN":                        "--rate must be",
		"extra":                             "is not a flag",
	} {
		_, err := parse(t, line)
		assert.ErrorContains(t, err, want, line)
	}
}
