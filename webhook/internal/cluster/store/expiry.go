package store

import (
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/ttl"
)

// An exception whose time is up is forgotten as if it were deleted, since Stile may have no right to delete it.
// If its label changes, the watch brings the whole of it again.

// followExpiry reports whether an exception applies now, and has it forgotten when it no longer does.
// The caller holds tenantsMu.
func (s *Store) followExpiry(id engine.PolicyID, meta *kube.Meta) (applies bool) {
	s.cancelExpiry(id)
	label, isLimited := meta.Labels[ttl.Label]
	if !isLimited {
		return true
	}
	end, err := ttl.Expiry(label, meta.Created)
	if err != nil { // Its author meant it to end, so a slip must not make it last for ever.
		s.config.Log.Error("a stored exception does not apply", "exception", id.String(), "problem", err)
	}
	left := time.Until(end)
	if err != nil || left <= 0 {
		s.expire(id)
		return false
	}
	var timer *time.Timer
	timer = time.AfterFunc(left, func() {
		defer s.lockTenants(id)()
		if s.expiries[id] == timer { // An edit may have taken the lock first.
			s.expire(id)
		}
	})
	s.expiries[id] = timer
	return true
}

func (s *Store) expire(id engine.PolicyID) {
	if _, exists := s.Record(id); exists {
		s.config.Log.Info("an exception no longer applies", "exception", id.String(), "label", ttl.Label)
		s.forget(id)
	}
}

func (s *Store) cancelExpiry(id engine.PolicyID) {
	if timer := s.expiries[id]; timer != nil {
		timer.Stop()
		delete(s.expiries, id)
	}
}
