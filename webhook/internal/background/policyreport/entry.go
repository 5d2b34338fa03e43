package policyreport

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/reportfields"
)

// The property "process" says where a result came from. One from a scan can be derived again, and the others cannot.
const (
	processKey  = "process"
	fromScan    = "background scan"
	fromRequest = "admission review"
)

const statusWarn engine.Status = "warn"

// Entry is one result in a report.
type Entry struct {
	Source     string            `json:"source"`
	Policy     string            `json:"policy"`
	Rule       string            `json:"rule,omitempty"`
	Result     engine.Status     `json:"result"`
	Message    string            `json:"message,omitempty"`
	Category   string            `json:"category,omitempty"`
	Severity   string            `json:"severity,omitempty"`
	Scored     bool              `json:"scored,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Timestamp  timestamp         `json:"timestamp"`
}

type timestamp struct {
	Seconds int64 `json:"seconds"`
	Nanos   int32 `json:"nanos"`
}

// EntryOf describes a result that only a request, or the work that followed one, could give.
func EntryOf(result *engine.RuleResult) Entry { return newEntry(result, nil, fromRequest) }

// newEntry uses Kyverno's sources and names, which dashboards select by.
func newEntry(result *engine.RuleResult, object []byte, process string) Entry {
	id := result.Policy.ID()
	note := func(key string) string { return result.Policy.Annotation("policies.kyverno.io/" + key) }
	e := Entry{
		Source: "kyverno", Policy: id.String(), Rule: result.Rule, Result: result.Status, Message: clip.Message(result.PublicMessage()),
		Category: note("category"), Scored: note("scored") != "false", Properties: map[string]string{},
	}
	maps.Copy(e.Properties, result.Properties)
	maps.Copy(e.Properties, reportfields.PodSecurityProperties(object, result.Message, result.Violations))
	if e.Properties[processKey] = process; reportfields.IsSeverity(note("severity")) {
		e.Severity = note("severity")
	}
	if e.Result == engine.StatusFail && !e.Scored {
		e.Result = statusWarn
	}
	var exceptions []string
	for _, exception := range result.Exceptions {
		exceptions = append(exceptions, exception.Name)
		e.Properties["exceptions"] = strings.Join(exceptions, ",")
	}
	if id.Group != store.CELGroup {
		return e
	}
	switch e.Source = "Kyverno" + strings.TrimPrefix(id.Kind, "Namespaced"); {
	case result.Type == engine.RuleGenerate:
		e.Rule = id.Name
	case e.Result == engine.StatusSkip && exceptions != nil:
		e.Rule = "exception"
	case e.Result == engine.StatusSkip:
		e.Message = "skip"
	}
	return e
}

// policyID undoes what newEntry makes of a policy's identity.
func (e *Entry) policyID() engine.PolicyID {
	id := engine.PolicyID{Group: "kyverno.io", Kind: "ClusterPolicy", Name: e.Policy}
	namespace, name, isNamespaced := strings.Cut(e.Policy, "/")
	if isNamespaced {
		id.Kind, id.Namespace, id.Name = "Policy", namespace, name
	}
	if kind, isCEL := strings.CutPrefix(e.Source, "Kyverno"); isCEL {
		if id.Group, id.Kind = store.CELGroup, kind; isNamespaced {
			id.Kind = "Namespaced" + kind
		}
	}
	return id
}

func (e *Entry) isTrouble() bool {
	return e.Result == engine.StatusFail || e.Result == engine.StatusError || e.Result == statusWarn
}

func byRule(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Source, b.Source))
}

// overlay returns the entries of both lists in order, and of two for one rule, that of top.
func overlay(bottom, top []Entry) []Entry {
	all := slices.Concat(top, bottom)
	slices.SortStableFunc(all, byRule)
	return slices.CompactFunc(all, func(a, b Entry) bool { return byRule(a, b) == 0 })
}

type digest [16]byte

// digestOf leaves out when the entries were made.
func digestOf(entries ...Entry) (d digest) {
	hash := sha256.New()
	for _, e := range entries {
		e.Timestamp = timestamp{}
		_ = json.NewEncoder(hash).Encode(e) // Strings always encode.
	}
	copy(d[:], hash.Sum(nil))
	return d
}
