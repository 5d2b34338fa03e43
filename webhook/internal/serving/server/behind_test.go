package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The leader registers a new path without waiting for a replica that has left service.
func TestAReplicaThatIsBehindAsksForARetryOnAnUnknownPath(t *testing.T) {
	request, _ := newReview(t, "/secret-9999/validate")
	answer := start(t, (&guarded{isBehind: true}).configure).handle(request)
	assert.Equal(t, http.StatusServiceUnavailable, answer.Code)
}
