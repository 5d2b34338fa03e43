package decode

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatCouldBeANameGetsASuggestion(t *testing.T) {
	longest := strings.Repeat("x", 253)
	assert.NotEmpty(t, Suggest(longest, []string{longest + "y"}))
	assert.Empty(t, Suggest(longest+"x", []string{longest + "y"}))
}
