package usageserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/ttl"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// maxReferences bounds the pairs of an exception and a policy's name, for each API group.
const maxReferences = 20_000

// storedException has what both API groups' exceptions say of their policies and their end.
type storedException struct {
	Meta kube.Meta `json:"metadata"`
	Spec struct {
		Exceptions []struct{ PolicyName string }
		PolicyRefs []struct{ Kind, Name string }
		ExpiresAt  string
	}
}

// referenceTo is how an exception names a policy. One in CEL reaches that name in every namespace.
func referenceTo(policy usage.ID) usage.ID {
	if policy.Group == store.CELGroup {
		policy.Namespace = ""
	}
	return policy
}

// listExceptions gives them by [referenceTo]. It asks the API server, since the store forgets an exception that has ended.
func (s *Server) listExceptions(ctx context.Context, groups map[string]bool) (byPolicy map[usage.ID][]usage.Exception, problems []string) {
	byPolicy = map[usage.ID][]usage.Exception{}
	for _, source := range []*store.Source{&store.Exceptions, &store.CELExceptions} {
		if len(s.config.ExceptionNamespaces) == 0 || !groups[source.Resource.Group] {
			continue
		}
		err := s.listSource(ctx, source, byPolicy)
		if err != nil {
			problems = append(problems, fmt.Sprintf("exceptions of %s are missing: %v", source.Resource.Group, err))
		}
	}
	return byPolicy, problems
}

func (s *Server) listSource(ctx context.Context, source *store.Source, byPolicy map[usage.ID][]usage.Exception) error {
	var count int
	visit := func(object json.RawMessage) error {
		var stored storedException
		_ = json.Unmarshal(object, &stored) // A field of the wrong type is the store's to report.
		if !s.config.ExceptionNamespaces.Has(stored.Meta.Namespace) {
			return nil
		}
		exception := stored.describe(source, time.Now())
		record, _ := s.config.Policies.Record(engine.PolicyID(exception.ID))
		if record.Problem != nil {
			exception.Problem = shorten(record.Problem.Message)
		}
		for policy := range stored.references(source.Resource.Group) {
			count++
			if count > maxReferences {
				return fmt.Errorf("they name policies more than %d times", maxReferences)
			}
			byPolicy[policy] = append(byPolicy[policy], exception)
		}
		return nil
	}
	resource := source.Resource
	for _, resource.Version = range source.Versions() {
		_, err := s.config.Client.List(ctx, kube.Selection{Resource: resource, FromCache: true}, visit)
		if !kube.IsNotFound(err) {
			return err
		}
	}
	return nil // The kind is not installed.
}

func (x *storedException) references(group string) map[usage.ID]bool {
	policies := map[usage.ID]bool{}
	for _, item := range x.Spec.PolicyRefs {
		policies[usage.ID{Group: group, Kind: item.Kind, Name: item.Name}] = true
	}
	for _, item := range x.Spec.Exceptions {
		id := usage.ID{Group: group, Kind: store.ClusterPolicies.Kind, Name: item.PolicyName}
		if namespace, name, isNamespaced := strings.Cut(item.PolicyName, "/"); isNamespaced {
			id.Kind, id.Namespace, id.Name = store.Policies.Kind, namespace, name
		}
		policies[id] = true
	}
	return policies
}

func (x *storedException) describe(source *store.Source, now time.Time) usage.Exception {
	exception := usage.Exception{ID: usage.ID{Group: source.Resource.Group, Kind: source.Kind, Namespace: x.Meta.Namespace, Name: x.Meta.Name}}
	endsAt := func(by string, end time.Time, err error) {
		switch {
		case err != nil:
			exception.Problem = shorten(err.Error())
		case exception.Expires.IsZero() || end.Before(exception.Expires):
			exception.Expires, exception.ExpiresBy, exception.HasEnded = end.UTC(), by, !end.After(now)
		}
	}
	if x.Spec.ExpiresAt != "" {
		end, err := time.Parse(time.RFC3339, x.Spec.ExpiresAt)
		// In UTC the last day of 9999 may be in a year that JSON cannot hold.
		if latest := time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC); end.After(latest) {
			end = latest
		} else if end.Before(time.Unix(0, 0)) {
			end = time.Unix(0, 0)
		}
		endsAt("expiresAt", end, err)
	}
	if label, isLimited := x.Meta.Labels[ttl.Label]; isLimited {
		end, err := ttl.Expiry(label, x.Meta.Created)
		endsAt(ttl.Label, end, err)
	}
	return exception
}
