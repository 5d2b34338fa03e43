package offline

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestAKeyHasAtMostAHundredParts(t *testing.T) {
	var l Loader
	assert.Len(t, l.ParseAssignments([]string{strings.Repeat("a.", 99) + "a=1", strings.Repeat("a.", 100) + "a=1"}), 1)
	assert.ErrorContains(t, l.Diagnostics.Err(), "1 to 100 parts")
}

// countingHost gives a quarter of what may be remembered to each look-up.
type countingHost map[string]int

func (h countingHost) Lookup(_ context.Context, q engine.Query) (engine.Data, error) {
	h[q.URL]++
	return engine.ParseData([]byte(`"` + strings.Repeat("x", maxRememberedBytes/4) + `"`))
}

func TestRememberedAnswersAreBounded(t *testing.T) {
	asked := countingHost{}
	host := NewHost(nil, asked, nil)
	for i := range 10 {
		_, err := host.Lookup(t.Context(), engine.Query{Type: engine.QueryAPICall, URL: fmt.Sprint(i % 5)})
		assert.NoError(t, err)
	}
	assert.Equal(t, countingHost{"0": 1, "1": 1, "2": 1, "3": 1, "4": 2}, asked)
}
