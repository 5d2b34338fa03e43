package replica

import (
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
)

// prefixChoice decides which secret the leader registers. A replica answers 404 on a path that it
// does not know, so a new one waits until every replica is seen to take it.
type prefixChoice struct {
	paths interface {
		Prefixes() (newest, registered string)
		IsOpen() bool
	}
	roll interface {
		RefusingNewPath(isFirst bool) error
		Ask()
	}
	log *slog.Logger

	// isWaiting is set while the next roll call may change the choice.
	isWaiting atomic.Bool
	// approved is the last prefix that every replica took. The watch shows it as registered only later.
	approved string
	logged   string
}

// choose gives false if there is nothing to register yet. Only the registrar calls it.
func (c *prefixChoice) choose() (prefix string, ok bool) {
	c.isWaiting.Store(true)
	newest, registered := c.paths.Prefixes()
	if newest == "" {
		return registered, registered != ""
	}
	if newest != registered && newest != c.approved {
		isFirst := registered == "" && !c.paths.IsOpen()
		if refusal := c.roll.RefusingNewPath(isFirst); refusal != nil {
			c.waitFor(refusal)
			return registered, registered != ""
		}
	}
	c.isWaiting.Store(false)
	c.approved, c.logged = newest, ""
	return newest, true
}

func (c *prefixChoice) waitFor(refusal error) {
	if errors.Is(refusal, rollcall.ErrNotYetKnown) {
		c.roll.Ask()
		return
	}
	if refusal.Error() != c.logged {
		c.logged = refusal.Error()
		c.log.Warn("a new path is not registered until every replica takes it", "cause", refusal)
	}
}
