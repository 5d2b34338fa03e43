package replay

import (
	"bytes"
	"crypto/sha256"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// Side is the policies before or after the change.
type Side struct {
	set  *engine.Set
	host engine.Host
	// readsOld has the policies that mention the old object.
	readsOld map[engine.PolicyID]bool
	digests  map[engine.PolicyID][sha256.Size]byte
}

// NewSide keeps nothing of the policies' files. live and registry may be nil.
func NewSide(holdings offline.Holdings, live, registry engine.Host) *Side {
	side := &Side{offline.SetOf(holdings.Policies), offline.NewHost(holdings.Objects, live, registry), map[engine.PolicyID]bool{}, map[engine.PolicyID][sha256.Size]byte{}}
	for _, policy := range holdings.Policies {
		spec := memberOf(policy.Doc.JSON(), "spec")
		if side.digests[policy.ID] = sha256.Sum256(spec); bytes.Contains(spec, []byte("oldObject")) {
			side.readsOld[policy.ID] = true
		}
	}
	return side
}
