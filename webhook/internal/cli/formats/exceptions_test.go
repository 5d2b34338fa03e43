package formats

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

func TestLongNamesOfExceptionsFitAndDiffer(t *testing.T) {
	result, id, taken := &offline.Result{Policy: new(offline.Policy)}, offline.ResourceID{Name: strings.Repeat("x", 300)}, nameSet{}
	first, second := exceptionName(result, id, taken), exceptionName(result, id, taken)
	assert.Len(t, first, 253)
	assert.Len(t, second, 253)
	assert.NotEqual(t, first, second)
}
