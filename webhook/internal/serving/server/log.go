package server

import (
	"log/slog"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
)

const logInterval = 10 * time.Second

// throttledLog warns at a bounded rate: one fault, such as a wrong caBundle,
// can show in every request of a cluster.
type throttledLog struct {
	log *slog.Logger

	mu       sync.Mutex
	last     time.Time
	unlogged int
}

// warn calls details only if the line is written.
func (t *throttledLog) warn(message string, details func() []any) {
	t.mu.Lock()
	unlogged, tooSoon := t.unlogged, time.Since(t.last) < logInterval
	t.unlogged++
	if !tooSoon {
		t.last, t.unlogged = time.Now(), 0
	}
	t.mu.Unlock()
	if !tooSoon {
		t.log.Warn(message, append(details(), "unlogged", unlogged)...)
	}
}

// logRuleError tells the operator, since under Ignore an error lets the request through.
func (s *Server) logRuleError(x *exchange) {
	s.ruleErrors.warn("a rule ended in an error", func() []any {
		request := x.request.Summary()
		details := []any{"kind", request.Kind, "namespace", request.Namespace, "name", request.Name, "allowed", x.result.Allowed()}
		for _, rule := range x.result.Rules() {
			if rule.Status != engine.StatusError {
				continue
			}
			if request.Kind == "Secret" {
				rule.Message = "not shown for a Secret"
			}
			return append(details, "policy", rule.Policy.ID().String(), "rule", rule.Rule, "error", rule.Message)
		}
		return details
	})
}
