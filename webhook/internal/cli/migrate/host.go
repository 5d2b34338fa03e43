package migrate

import (
	"context"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// readingHost keeps the policies from changing anything, and notes which could not be judged for that.
type readingHost struct {
	live    engine.Host
	guard   offline.CallGuard
	refused map[engine.PolicyID]error
}

// Lookup implements [engine.Host].
func (h *readingHost) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	if err := h.guard.Check(ctx, query); err != nil {
		h.refused[query.Policy] = err
		return engine.Data{}, err
	}
	return h.live.Lookup(ctx, query)
}
