package fair

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachTenantCanTakeHalfOfWhatTheOthersLeave(t *testing.T) {
	shares := Shares{Limit: 1000}
	fill := func(tenant string) (taken int) {
		for ; shares.Fits(tenant, 1); taken++ {
			shares.Add(tenant, 1)
		}
		return taken
	}
	assert.Equal(t, []int{500, 250, 125}, []int{fill("a"), fill("b"), fill("c")})

	shares.Add("a", -500)
	assert.NotContains(t, shares.held, "a")
	assert.Equal(t, (1000-125)/2-250, fill("b"))
}
