package server

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestErrorsAndRefusalsAreLoggedOnceInAWhile(t *testing.T) {
	var log strings.Builder
	f := start(t, func(c *Config) { c.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	for range 3 {
		for _, body := range []string{string(podReview("selected", "web", 0)), "{"} {
			f.do(http.MethodPost, "/validate/ignore", strings.NewReader(body))
		}
	}
	assert.Equal(t, 2, strings.Count(log.String(), "\n"))
	assert.Contains(t, log.String(), "allowed=true policy=lenient rule=look-up")
	assert.Contains(t, log.String(), "status=400")
}
