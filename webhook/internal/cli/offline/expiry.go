package offline

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/ttl"
)

// HasLapsed reports whether a server would leave out a stored exception for its time to live, and warns if so.
func (l *Loader) HasLapsed(exception engine.Document) bool {
	var object kube.Object
	_ = json.Unmarshal(exception.JSON(), &object) // A label that is no string is read as empty, which is no time.
	label, isLimited := object.Meta.Labels[ttl.Label]
	if !isLimited {
		return false
	}
	now := time.Now()
	end, err := ttl.Expiry(label, cmp.Or(object.Meta.Created, now)) // A dump may have been stripped of its times.
	if err == nil && end.After(now) {
		return false
	}
	reason := "its time was up at " + end.UTC().Format(time.RFC3339)
	if err != nil {
		reason = err.Error()
	}
	l.Warn(exception.Errorf("/metadata/labels", "the PolicyException %s/%s is left out: %s", exception.Namespace(), exception.Name(), reason))
	return true
}
