// Package egress limits where a call may go when a request chooses its address.
package egress

import (
	"errors"
	"net/netip"
	"syscall"
)

// ErrMetadataAddress is the refusal of [RefuseMetadataAddress].
var ErrMetadataAddress = errors.New("a call may not go to a link-local or metadata address")

var awsMetadataV6 = netip.MustParseAddr("fd00:ec2::254")

// RefuseMetadataAddress keeps a URL that is built from a request away from the node's cloud
// credentials. As the Control of a net.Dialer, it sees the address after the name is resolved.
func RefuseMetadataAddress(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err == nil && IsMetadataAddress(target.Addr()) {
		return ErrMetadataAddress
	}
	return err
}

// IsMetadataAddress reports whether ip is link-local, or that of a metadata service.
func IsMetadataAddress(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return ip.IsLinkLocalUnicast() || ip == awsMetadataV6
}
