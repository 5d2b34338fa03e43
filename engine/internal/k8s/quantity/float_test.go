package quantity

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFloatIsThatOfTheDecimal(t *testing.T) {
	for _, number := range []string{"0", "1", "0.1", "1.5", "7.123456789", "17", "18.446744073", "999", "18446744072", "18446744074", "-3"} {
		for _, suffix := range []string{"", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e-3", "e9", "e10"} {
			q, ok := Parse(number + suffix)
			require.True(t, ok, number+suffix)
			require.Equal(t, q.decimal().float(), q.float(), number+suffix)
		}
	}
}
