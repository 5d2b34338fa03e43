package jmespath

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
)

// referenceFunctions read the names of images, versions and hosts.
var referenceFunctions = []*function{
	define("image_normalize", takes(aString), aString, imageNormalize, "An image reference in full, with its registry and its digest or tag."),
	define("is_external_url", takes(aString), aBoolean, isExternalURL, "Whether the URL's host has no loopback or private address."),
	define("semver_compare", takes(aString, aString), aBoolean, semverCompare, "Whether a semantic version is in a range such as '>=1.2.0 <2.0.0 || 3.x'."),
}

func imageNormalize(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	if !m.Meter.Reserve(3 * len(args[0].Str())) {
		return m.exceeded()
	}
	r, err := image.Parse(m.Arena, args[0].Str(), m.Images)
	if err != nil {
		return c.fail("%w", err)
	}
	return value.OfString(r.Reference), nil
}

func isExternalURL(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	parsed, err := url.Parse(args[0].Str())
	if err != nil || parsed.Hostname() == "" {
		return c.fail("the argument is not a URL with a host")
	}
	addresses, err := m.resolve(parsed.Hostname())
	if err != nil {
		return c.fail("%w", err)
	}
	return value.OfBool(!slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.IsLoopback() || a.IsPrivate() })), nil
}

func (m *Machine) resolve(host string) ([]netip.Addr, error) {
	switch address, err := netip.ParseAddr(host); {
	case err == nil:
		return []netip.Addr{address}, nil
	case strings.EqualFold(host, "localhost"):
		return []netip.Addr{netip.IPv6Loopback()}, nil
	case m.LookupHost == nil:
		return nil, errors.New("the host is a name, and names are not resolved here")
	}
	// A look-up is slow, and the deadline may have passed during the last one.
	const lookupSteps = 100_000
	if !m.Meter.Spend(lookupSteps) {
		return nil, m.Meter.Err()
	}
	return m.LookupHost(strings.Clone(host))
}

func semverCompare(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	const maxRangeLength, stepsPerByte = 64 << 10, 16
	switch size := len(args[1].Str()); {
	case size > maxRangeLength:
		return c.fail("the range is over 64 KiB")
	case !m.spend(int64(size+len(args[0].Str())) * stepsPerByte):
		return m.exceeded()
	}
	// Kyverno takes a text that is no version, such as v1.2.3, for 0.0.0.
	version, _ := semver.Parse(args[0].Str())
	inRange, err := isInRange(version, args[1].Str())
	if err != nil {
		return c.fail("bad range: %w", err)
	}
	return value.OfBool(inRange), nil
}

func isInRange(version semver.Version, versions string) (inRange bool, err error) {
	defer func() {
		// The library accepts an empty range or alternative, and then panics on it.
		if recover() != nil {
			inRange, err = false, errors.New("it has an empty part")
		}
	}()
	holds, err := semver.ParseRange(versions)
	return err == nil && holds(version), err
}
