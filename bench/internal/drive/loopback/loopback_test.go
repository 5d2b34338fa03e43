package loopback

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheck(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1", "localhost"} {
		assert.NoError(t, Check(host))
	}
	for _, host := range []string{"", "0.0.0.0", "192.0.2.1", "localhost.invalid"} {
		assert.ErrorContains(t, Check(host), "not a loopback address")
	}
}
