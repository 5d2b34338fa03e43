package worker

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const smallPSS = "Review/policies=own-pss/object=pod-small/decision="

func TestClientDrivesAWorker(t *testing.T) {
	workerIn, clientOut := io.Pipe()
	clientIn, workerOut := io.Pipe()
	served := make(chan error)
	go func() { served <- Serve(workerIn, workerOut) }()
	c := newClient(clientOut, clientIn, func() {
		assert.NoError(t, clientOut.Close())
		assert.NoError(t, <-served)
	})
	defer c.Stop()

	benchmarks, err := c.List()
	require.NoError(t, err)
	assert.Contains(t, benchmarks, Benchmark{smallPSS + "allowed", true})
	allowed, err := c.Open(smallPSS + "allowed")
	require.NoError(t, err)
	denied, err := c.Open(smallPSS + "denied")
	require.NoError(t, err)
	assert.NotEqual(t, allowed.Digest, denied.Digest)
	nanos, err := c.Time(10)
	require.NoError(t, err)
	assert.Positive(t, nanos)

	unknown, err := c.Open("Review/policies=none")
	require.NoError(t, err)
	assert.Equal(t, "it has no such benchmark", unknown.Skipped)
	_, err = c.Time(1)
	assert.ErrorContains(t, err, "no benchmark is open")
}

// A later commit's gate sends these lines to this commit's worker.
func TestTheProtocolStaysAsItIs(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Serve(strings.NewReader(`{"Action":"open","Name":"`+smallPSS+`allowed"} {"Action":"time","Count":10}`), &out))
	assert.Regexp(t, `^\{"Error":"".*"Opened":\{"Skipped":"","Digest":"\w{64}"\}.*\n\{"Error":"".*"Nanos":[1-9]`, out.String())
}
