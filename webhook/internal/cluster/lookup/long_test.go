package lookup

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestLongAnswersTakeTurnsAndHaveALimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		length, _ := strconv.Atoi(r.URL.RawQuery)
		fmt.Fprintf(w, `"%s"`, strings.Repeat("x", length-2))
	}))
	defer server.Close()
	c := newCaller(Config{})
	ask := func(length int, patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_, err := c.send(ctx, engine.Query{Type: engine.QueryService, Method: http.MethodGet, URL: fmt.Sprint(server.URL, "?", length)})
		return err
	}
	for range maxLongAnswers + 1 {
		require.NoError(t, ask(maxServiceAnswerBytes, time.Minute))
		require.ErrorContains(t, ask(maxServiceAnswerBytes+1, time.Minute), "over the limit")
	}

	for range maxLongAnswers {
		require.True(t, c.serviceCalls.longAnswers.TryAcquire(1))
	}
	assert.NoError(t, ask(longAnswerBytes, time.Minute))
	assert.ErrorIs(t, ask(2*longAnswerBytes, 300*time.Millisecond), context.DeadlineExceeded)
}
