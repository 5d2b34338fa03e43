package caller

import (
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseAllowed(t *testing.T) {
	allowed, err := ParseAllowed([]string{"10.0.0.7", "10.1.0.3/28", "::ffff:10.2.0.1", "fd00::/64", "namespace/tunnel"})
	require.NoError(t, err)
	assert.Equal(t, []string{"tunnel"}, allowed.Namespaces)
	for address, want := range map[string]bool{
		"10.0.0.7": true, "10.0.0.6": false, "10.1.0.15": true, "10.1.0.16": false, "10.2.0.1": true, "fd00::1": true, "fd00:0:0:1::1": false,
	} {
		assert.Equal(t, want, allowed.hasAddress(netip.MustParseAddr(address)), address)
	}
	for _, item := range []string{"", "*", "tunnel", "namespace/", "namespace/*", "namespace/A", "10.0.0.0/33", "10.0.0.7:443"} {
		_, err := ParseAllowed([]string{"10.0.0.7", item})
		assert.ErrorContains(t, err, strconv.Quote(item)+" is not an IP address")
	}
}
