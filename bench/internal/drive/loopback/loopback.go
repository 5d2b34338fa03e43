// Package loopback keeps the benchmarks' traffic on this machine: over a
// network they would measure the network, and could flood a live webhook.
package loopback

import (
	"fmt"
	"net"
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

// FreeAddresses returns so many different addresses on loopback that were free just now.
func FreeAddresses(count int) (addresses []string, _ error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // Held until all are chosen, so that they differ.
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
