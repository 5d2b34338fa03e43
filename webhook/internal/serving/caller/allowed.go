package caller

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Allowed are the sources that the operator vouches for.
type Allowed struct {
	Networks []netip.Prefix
	// Namespaces are those whose Pods may call.
	Namespaces []string
}

// ParseAllowed reads items such as 10.0.0.7, 10.0.0.0/28 and namespace/tunnel.
func ParseAllowed(items []string) (allowed Allowed, err error) {
	for _, item := range items {
		if !allowed.add(item) {
			return Allowed{}, fmt.Errorf("%q is not an IP address, a range such as 10.0.0.0/28, or namespace/NAME", item)
		}
	}
	return allowed, nil
}

func (a *Allowed) add(item string) bool {
	if namespace, isNamespace := strings.CutPrefix(item, "namespace/"); isNamespace {
		a.Namespaces = append(a.Namespaces, namespace)
		return len(validation.IsDNS1123Label(namespace)) == 0
	}
	if address, err := netip.ParseAddr(item); err == nil {
		address = address.Unmap()
		a.Networks = append(a.Networks, netip.PrefixFrom(address, address.BitLen()))
		return true
	}
	network, err := netip.ParsePrefix(item)
	a.Networks = append(a.Networks, network)
	return err == nil
}

func (a *Allowed) hasAddress(address netip.Addr) bool {
	return slices.ContainsFunc(a.Networks, func(network netip.Prefix) bool { return network.Contains(address) })
}
