package lint

import (
	"slices"
	"strings"
	"sync"
)

// Thousands of tenants' policies come from one template, and so have the same slip.
// The search for a field's home is most of the time that they take, so the last few are kept.
var homes struct {
	sync.Mutex
	last [8]home
	next int
}

type home struct {
	owner      shapes
	name, path string
}

// rememberedBelow is [below].
func rememberedBelow(owner shapes, name string) string {
	const longestName = 64
	isSame := func(a, b shape) bool { return a.builtin == b.builtin && a.isResource == b.isResource }
	isOwn := func(s shape) bool { return s.custom.Exists() || s.variables != nil || s.made != nil }
	if len(name) > longestName || slices.ContainsFunc(owner, isOwn) {
		return below(owner, name)
	}
	homes.Lock()
	last := homes.last
	homes.Unlock()
	for _, known := range last {
		if known.name == name && slices.EqualFunc(known.owner, owner, isSame) {
			return known.path
		}
	}
	path := below(owner, name)
	homes.Lock()
	defer homes.Unlock()
	homes.last[homes.next] = home{slices.Clone(owner), strings.Clone(name), path} // The name points into the policy's text.
	homes.next = (homes.next + 1) % len(homes.last)
	return path
}
