package ttl

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestExpiry(t *testing.T) {
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for label, want := range map[string]time.Duration{
		"0": 0, "10s": 10 * time.Second, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute, "2d": 48 * time.Hour, "1week": 168 * time.Hour,
		"2030-01-02": 24 * time.Hour, "2030-01-01T010000Z": time.Hour,
	} {
		end, err := Expiry(label, created)
		assert.NoError(t, err, label)
		assert.Equal(t, want, end.Sub(created), label)
	}
	for _, label := range []string{"", "10", "10ay", "1y", "1mo", "never", "h1", "2030-13-01"} {
		_, err := Expiry(label, created)
		assert.Error(t, err, label)
	}
	end, _ := Expiry("99999999999999999999w", created)
	assert.Greater(t, end.Year(), 2100, "an overflow must not end in the past")
}
