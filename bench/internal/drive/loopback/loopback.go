// Package loopback keeps the benchmarks' traffic on this machine: over a
// network they would measure the network, and could flood a live webhook.
package loopback

import (
	"fmt"
	"net/netip"
)

// Check returns an error unless host is "localhost" or a loopback address. It
// resolves no name.
func Check(host string) error {
	if address, err := netip.ParseAddr(host); host == "localhost" || err == nil && address.IsLoopback() {
		return nil
	}
	return fmt.Errorf("%q is not a loopback address", host)
}
