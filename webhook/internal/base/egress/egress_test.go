package egress

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The check is a function of the address alone, so nothing is dialled.
func TestMetadataAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.0.1:80": true, "[::ffff:169.254.0.1]:80": true, "[fe80::1]:80": true, "127.0.0.1:80": false, "192.0.2.1:443": false,
		"[fd00:ec2::254]:80": true, "[fd00:ec2::254%1]:80": true,
	} {
		assert.Equal(t, refused, RefuseMetadataAddress("tcp", address, nil) != nil, address)
	}
}
