package replica

import (
	"encoding/json"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/cluster/replica/usageserver"
)

// addUsage makes the part that answers `stile top`.
func (r *Replica) addUsage() {
	config := r.config
	r.usage = usageserver.New(usageserver.Config{
		Client: config.Client.WithRate(20, 40), Target: config.Target, Policies: r.policies, ExceptionNamespaces: config.ExceptionNamespaces,
		Shadow: config.Shadow, Gather: r.roll.Gather, IsBehind: r.roll.IsBehind, Log: config.Log,
		Password: func() string { return append(r.paths.Passwords(), "")[0] },
		CABundle: func() []byte { return slices.Concat(r.caBundle(), r.paths.RegisteredCA()) },
	})
}

// counts is nil until the policies are loaded.
func (r *Replica) counts() json.RawMessage {
	sets := r.policies.Current()
	if sets == nil {
		return nil
	}
	return usageserver.Encode(r.config.Metrics.Tally.Snapshot(sets.All))
}
