package policygroup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for want, groups := range map[Choice][]string{Both: {CEL, Classic}, Classic: {Classic, Classic}, CEL: {CEL}} {
		got, err := Parse(groups)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, want != CEL, got.Has(Classic))
		assert.Equal(t, want != Classic, got.Has(CEL))
	}
	_, err := Parse(nil)
	require.ErrorContains(t, err, "or both")
	_, err = Parse([]string{Classic, "kyverno"})
	require.ErrorContains(t, err, `"kyverno" is not`)
}
