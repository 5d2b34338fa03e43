package eval

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Host answers what is not in the request.
type Host interface {
	Lookup(ctx context.Context, query Query) (value.Value, error)
	// Presets is called only if Options.HasPresets is set.
	Presets(policy *program.Policy, rule string) value.Value
	// Timed is called only if Options.IsTimed.
	Timed(policy *program.Policy, rule string, took time.Duration)
}

// ErrUnavailable is a host's answer when it has no source for a context entry.
var ErrUnavailable = errors.New("there is no source for this look-up")

// ErrNoHost fails every look-up where there is no host. No default stands in
// for it: the rule would pass for ever, without having looked.
var ErrNoHost = errors.New("there is no cluster to ask")

// QueryType is what a query asks for. The root package documents each.
type QueryType string

// The types of query.
const (
	QueryNamespaceLabels QueryType = "namespaceLabels"
	QueryNamespace       QueryType = "namespace"
	QueryRoles           QueryType = "roles"
	QueryConfigMap       QueryType = "configMap"
	QueryAPICall         QueryType = "apiCall"
	QueryService         QueryType = "service"
	QueryGlobalContext   QueryType = "globalContext"
	QueryResources       QueryType = "resources"
	QueryAddresses       QueryType = "addresses"
	QueryKind            QueryType = "kind"
	QuerySchema          QueryType = "schema"
	QueryImages          QueryType = "images"
)

// Query is a question to the host. Its strings and values point into pooled memory.
type Query struct {
	Type                      QueryType
	Policy                    *program.Policy
	Optional, WithStatus      bool
	APIVersion, Kind          string
	Resource, Subresource     string
	Namespace, Name, Selector string
	Method, URL, CABundle     string
	Headers, Body, UserInfo   value.Value
	// HasDoubles, if set, receives whether CEL is to read the answer's numbers as doubles.
	HasDoubles  *bool
	Images      []ImageQuery
	PullSecrets value.Value // a list of {name}
}

// ImageQuery is engine.ImageQuery. Attestor and Credentials are never in pooled memory.
type ImageQuery struct {
	Ask, Image              string
	Attestor, Credentials   string
	AttestationType         string
	SkipsCache, WantsRecent bool
}

func (q *Query) describe() string {
	switch q.Type {
	case QueryNamespaceLabels:
		return "the labels of namespace " + q.Namespace
	case QueryNamespace:
		return "the namespace " + q.Namespace
	case QueryRoles:
		return "the user's roles"
	case QueryConfigMap:
		return "the ConfigMap " + q.Namespace + "/" + q.Name
	case QueryGlobalContext:
		return "the GlobalContextEntry " + q.Name
	case QueryResources:
		return "objects of kind " + q.Kind
	case QueryAddresses:
		return "the addresses of " + q.Name
	case QueryKind:
		return "the kind " + q.APIVersion + " " + q.Kind + q.Resource
	case QuerySchema:
		return "the schema of " + q.Kind
	case QueryImages:
		return "the image " + q.Images[0].Image
	case QueryService:
		return "the answer of a service" // Its URL may hold a credential.
	default:
		return q.URL
	}
}

// lookupError is a failure of the host. Like an exhausted budget, it says
// nothing about the object, so no default or empty list may stand in for it.
type lookupError struct {
	what string
	err  error
}

func (e *lookupError) Error() string { return fmt.Sprintf("failed to look up %s: %v", e.what, e.err) }

func (e *lookupError) Unwrap() error { return e.err }

// FailedLookup makes the error of a look-up whose answer says that it failed.
func FailedLookup(what string, err error) error { return &lookupError{what, err} }

func (e *Evaluator) ask(query Query) (value.Value, error) {
	// This caps the look-ups of one rule at some thousands.
	const stepsPerLookup = 10_000
	if !e.env.Meter.Spend(stepsPerLookup) {
		return value.Value{}, e.env.Meter.Err()
	}
	query.Policy = e.policy
	answer, err := e.options.Host.Lookup(e.ctx, query)
	e.rulesRun = 0 // That may have taken long, so the next rule looks at the clock.
	if err != nil {
		return value.Value{}, &lookupError{query.describe(), err}
	}
	return answer.OrNull(), nil
}

// lookedUp holds the answers that every rule of a request shares.
type lookedUp struct {
	namespaceLabels, namespace, roles answer
}

type answer struct {
	value value.Value
	err   error
}

func (e *Evaluator) askOnce(a *answer, query Query) (value.Value, error) {
	if !a.value.Exists() && a.err == nil {
		v, err := e.ask(query)
		if e.env.Meter.Err() != nil {
			return v, err // This rule is out of budget; the next may still ask.
		}
		*a = answer{v, err}
	}
	return a.value, a.err
}

// NamespaceLabels returns the labels of the request's namespace.
func (e *Evaluator) NamespaceLabels() (value.Value, error) {
	return e.askOnce(&e.lookedUp.namespaceLabels, Query{Type: QueryNamespaceLabels, Namespace: e.request.Namespace})
}

// Roles returns the roles of the request's user.
func (e *Evaluator) Roles() (value.Value, error) {
	return e.askOnce(&e.lookedUp.roles, Query{Type: QueryRoles, Namespace: e.request.Namespace, UserInfo: e.request.UserInfo})
}

// addressesOf resolves a host name, for is_external_url.
func (e *Evaluator) addressesOf(name string) ([]netip.Addr, error) {
	answer, err := e.ask(Query{Type: QueryAddresses, Name: name})
	addresses := make([]netip.Addr, answer.Len())
	for i := 0; i < len(answer.Items()) && err == nil; i++ {
		addresses[i], err = netip.ParseAddr(answer.Items()[i].Str())
	}
	return addresses, err
}
