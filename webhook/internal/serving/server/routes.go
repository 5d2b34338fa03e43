package server

import (
	"cmp"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// route is what a path does with a review.
type route struct {
	phase         Phase
	failurePolicy engine.FailurePolicy
	group         string
	only          engine.PolicyID
	webhook       engine.Route
	seenMoves     string
	// leavesWork is set if the request also comes by another webhook, whenever it sets background work off.
	leavesWork   bool
	marks        bool
	checksPolicy bool
}

func (r *route) selectPolicies(options *engine.Options) {
	options.FailurePolicy, options.Group, options.Only, options.Route = r.failurePolicy, r.group, r.only, r.webhook
}

var routes = map[string]route{
	"/validate":        {phase: Validating},
	"/validate/fail":   {phase: Validating, failurePolicy: engine.FailurePolicyFail},
	"/validate/ignore": {phase: Validating, failurePolicy: engine.FailurePolicyIgnore},
	"/mutate":          {phase: Mutating},
	"/mutate/fail":     {phase: Mutating, failurePolicy: engine.FailurePolicyFail},
	"/mutate/ignore":   {phase: Mutating, failurePolicy: engine.FailurePolicyIgnore},
}

// routeOf also knows the paths that only a cluster's registration uses: /policyvalidate, /mark,
// /PHASE/FAILURE-POLICY/GROUP[/KEY/VALUE]..., and /PHASE/policy/[NAMESPACE/]NAME for a policy with match conditions,
// which a cluster that was registered by an earlier release has stored.
func (s *Server) routeOf(path string) (found route, ok bool) {
	found, ok = routes[path]
	if ok || s.config.CheckPolicy == nil {
		return found, ok
	}
	if path == "/policyvalidate" {
		return route{checksPolicy: true}, true
	}
	if path == "/mark" {
		return route{marks: true}, true
	}
	for _, group := range [...]string{"/kyverno.io", "/policies.kyverno.io"} {
		prefix, rest, has := strings.Cut(path, group)
		if has && routes[prefix].failurePolicy != engine.AnyFailurePolicy {
			found = routes[prefix]
			found.group = group[1:]
			ok = found.read(rest)
			return found, ok
		}
	}
	prefix, name, _ := strings.Cut(path, "/policy/")
	found, ok = routes[prefix]
	found.only = engine.PolicyID{Group: "kyverno.io", Kind: "ClusterPolicy", Name: name}
	if namespace, name, isNamespaced := strings.Cut(name, "/"); isNamespaced {
		found.only.Kind, found.only.Namespace, found.only.Name = "Policy", namespace, name
	}
	return found, ok && found.only.Name != ""
}

// read takes the /KEY/VALUE pairs that end a path, and reports whether it knows them all.
func (r *route) read(pairs string) bool {
	pairs, more := strings.CutPrefix(pairs, "/")
	for more {
		var key, value string
		key, pairs, _ = strings.Cut(pairs, "/")
		value, pairs, more = strings.Cut(pairs, "/")
		switch {
		case value == "":
			return false
		case key == "reinvocation" && value == "never":
			r.webhook.Once = true
		case key == "reinvocation" && value == "if-needed":
			r.webhook.Reinvoked = true
		case key == "conditions" && value == "cluster":
			r.webhook.ClusterConditions = true
		case key == "conditions" && value == "namespaced":
			r.webhook.NamespaceConditions = true
		case key == "policy":
			r.only.Group, r.only.Kind, r.only.Name = r.group, cmp.Or(r.only.Kind, "ClusterPolicy"), value
		case key == "namespace":
			r.only.Kind, r.only.Namespace = "Policy", value
		case key == "converted":
			r.webhook.Converted = true
			_, r.webhook.PreferredVersions, _ = strings.Cut(value, ".")
		case key == "work" && value == "elsewhere":
			r.leavesWork = true
		case key == "moves":
			r.seenMoves = value
		default:
			return false
		}
	}
	return pairs == ""
}
