package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The leader registers a new path without waiting for a replica that has left service.
func TestAReplicaThatIsBehindAsksForARetryOnAnUnknownPath(t *testing.T) {
	answer := start(t, (&guarded{isBehind: true}).configure).offer("/secret-9999/validate")
	assert.Equal(t, http.StatusServiceUnavailable, answer.status)
}
