package lint

import (
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

var (
	// A POST asks about one request, so its answer cannot be kept.
	celLookup = regexp.MustCompile(`\b(resource\.(?i:get|list)|http\.(?i:get))\(`)
	// Nor can the answer to a call that names the request's own object.
	ownName = regexp.MustCompile(`\b(request|object\.metadata)\.(name|uid)\b`)
)

func waitsForCall() note {
	return lookupPerRequest.because("each request that reaches this waits for the call").
		so("if the answer is the same for many requests, keep it in a GlobalContextEntry or a ConfigMap")
}

// isAtAdmission reports whether an API server waits for the policy.
func (l *linter) isAtAdmission() bool {
	spec := l.doc.Value.Get("spec")
	isOff := value.Same(spec.Get("admission"), value.False) || value.Same(spec.At("evaluation", "admission", "enabled"), value.False)
	return !isOff && !l.judgesPayloads() && !strings.Contains(l.id.Kind, "Cleanup") && !strings.Contains(l.id.Kind, "Deleting")
}

// judgesPayloads reports whether the policy is for something else than Kubernetes' objects.
func (l *linter) judgesPayloads() bool {
	mode := l.doc.Value.At("spec", "evaluation", "mode").Str()
	return mode != "" && mode != "Kubernetes"
}

// apiCall reports a context entry that requests wait for.
func (r *ruleLinter) apiCall(entry cursor.Node) {
	call := entry.Field("apiCall")
	if !call.IsSet() || call.Value.Get("method").Str() == "POST" || ownName.MatchString(call.Value.Get("urlPath").Str()) {
		return
	}
	if r.isUsed(entry.Value.Get("name").Str()) {
		r.report(call, waitsForCall())
	}
}

// celCalls reports an expression that requests wait for.
func (r *ruleLinter) celCalls(n cursor.Node) {
	call := celLookup.FindString(n.Value.Str())
	// A policy with targets changes them after the request.
	decides := strings.Contains(r.id.Kind, "Validating") || (strings.Contains(r.id.Kind, "Mutating") && !r.node.Value.Get("targetMatchConstraints").Exists())
	if call == "" || !decides || !r.isAtAdmission() || ownName.MatchString(n.Value.Str()) {
		return
	}
	holder, _ := n.Parent()
	if list, _ := holder.Parent(); list.Key() == "variables" && !r.isUsed(holder.Value.Get("name").Str()) {
		return
	}
	found := waitsForCall()
	found.near = call
	r.report(n, found)
}

// isUsed reports whether the rule has a name more often than to declare it. An entry or a variable loads only when it is read.
func (r *ruleLinter) isUsed(name string) bool {
	return !r.isFull() && strings.Count(r.text, name) > 1
}
