package metrics

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestViolationsFoldIntoBoundedSeriesAndKeepTheirSum(t *testing.T) {
	counts := map[Violation]int{Violation{Result: "fail"}.Folded(): 7}
	for i := range 900 {
		counts[Violation{fmt.Sprint("p", i), "r", []string{"fail", "error", "warn"}[i%3]}] = 2
	}
	folded, sum := foldViolations(counts), 0
	for _, count := range folded {
		sum += count
	}
	assert.Len(t, folded, maxViolationSeries)
	assert.Equal(t, 7+900*2, sum)
	assert.Equal(t, 2, folded[Violation{"p0", "r", "fail"}])
}
