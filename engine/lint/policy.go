package lint

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
)

const (
	ignoreAnnotation = "stile-policy.io/lint-ignore"
	// maxFindings bounds the work on one policy, since each finding searches the schema for a fix.
	maxFindings = 1000
)

// linter checks one policy.
type linter struct {
	*project
	doc      *source.Document
	root     cursor.Node
	id       engine.PolicyID
	findings []Finding
	// warned has the compiler's warnings, by pointer.
	warned map[string]int
	seen   map[[2]string]bool
	// reports counts repeats too, and claims the fields that mutations set.
	reports, claims int
	// renamed has the keys that edits would make, each after its object's pointer.
	renamed map[string]bool
	// containers has what the rules of each type do with a Pod's containers.
	containers map[string]*containerUse
	// readsPod has the rules that find a field in a Pod's spec.
	readsPod map[string]bool
}

func (p *project) check(ctx context.Context, doc *source.Document) []Finding {
	v := doc.Value
	l := &linter{
		project: p, doc: doc, root: cursor.Root(doc), warned: map[string]int{}, seen: map[[2]string]bool{}, renamed: map[string]bool{},
		containers: map[string]*containerUse{}, readsPod: map[string]bool{},
	}
	kind := admission.KindOf(v.Get("apiVersion").Str(), v.Get("kind").Str())
	l.id = engine.PolicyID{Group: kind.Group, Kind: kind.Kind, Namespace: v.At("metadata", "namespace").Str(), Name: v.At("metadata", "name").Str()}
	compiled, problems := compile.Stored(doc)
	if compiled != nil {
		l.id = engine.PolicyID(compiled.ID)
	}
	for _, d := range problems {
		if l.findings = append(l.findings, fromCompiler(d)); d.Warning && !d.ClusterRefuses {
			l.warned[d.Pointer] = len(l.findings) - 1
		}
	}
	switch spec := l.root.Field("spec"); {
	case kind.Group != "kyverno.io":
		l.celPolicy(spec)
	case strings.HasSuffix(kind.Kind, "CleanupPolicy"):
		l.cleanup(spec)
	case kind.Kind != "PolicyException":
		l.oldSpec(spec)
		for _, n := range spec.Field("rules").Items() {
			l.rule(n)
		}
	}
	l.missedContainers()
	l.silence()
	tryFindings(ctx, l)
	l.findings = slices.DeleteFunc(l.findings, l.isForAnotherKind)
	for i := range l.findings {
		f := &l.findings[i]
		f.Policy, f.claim = l.id, claim{}
		f.Warning = f.Warning || (!f.isCertain && f.Example == nil)
	}
	return l.findings
}

// isForAnotherKind tells a rule that looks for a Pod's spec wherever a workload may have it, and also finds it.
func (l *linter) isForAnotherKind(f Finding) bool {
	c := f.claim
	if f.ID != unknownField.id || f.Example != nil || !l.readsPod[l.ruleAt(f.Pointer)] {
		return false
	}
	isTemplate := c.field == "template" || c.field == "jobTemplate"
	isInPod := strings.HasSuffix(c.homePath, "template.spec")
	return (isTemplate || isInPod) && (c.owner.is("PodSpec") || c.owner.is(controllerSpecs...))
}

// renaming is replacing for the key of at, unless its object has or is to get that field.
func (l *linter) renaming(n note, at cursor.Node, with string) note {
	parent, _ := at.Parent()
	_, name := cursor.ParseAnchor(with)
	if claim := parent.Pointer() + "/" + name; !l.renamed[claim] && !hasField(parent.Value, name) {
		l.renamed[claim] = true
		return n.replacing(at.Key(), with)
	}
	return n
}

func (l *linter) isFull() bool { return l.reports > maxFindings || l.isStopped() }

func (l *linter) report(at cursor.Node, n note) {
	d := diag.Diagnostic{Pointer: at.Pointer(), Message: n.reason, Suggestion: n.fix}
	if l.isFull() {
		return
	}
	if l.reports++; l.reports <= maxFindings && l.seen[[2]string{d.Pointer, n.reason}] {
		return
	}
	l.seen[[2]string{d.Pointer, n.reason}] = true
	switch {
	case l.reports > maxFindings:
		n, d.Message, d.Suggestion = note{check: invalid}, fmt.Sprintf("the policy has more than %d findings", maxFindings), "mend those before this place, and run again"
		d = l.doc.Place(d, source.AtKey)
	case n.near != "":
		d = l.doc.PlaceInText(d, n.near, 0)
	case n.edit != edit{} && n.edit.old != at.Key():
		d = l.doc.Place(d, source.AtValue)
	default:
		d = l.doc.Place(d, source.AtKey)
	}
	f := n.finding(d)
	f.claim, f.isCertain = n.claim, n.check == invalid
	if !f.claim.at.IsSet() && f.claim.theory != meantKey {
		f.claim.at = at
	}
	if n.edit != (edit{}) && !l.doc.IsRepeated(d.Pointer) { // What is wrong here may be right where an alias has it.
		f.edit = n.edit
	}
	// The compiler warns of some of these too, but cannot mend them.
	if i, isWarned := l.warned[d.Pointer]; isWarned && (n.check == deprecated || n.id == unknownField.id && n.near != "") {
		l.findings[i] = f
		delete(l.warned, d.Pointer)
		return
	}
	l.findings = append(l.findings, f)
}

// silence drops the findings that the policy's annotation names, each as "id" or "id:rule".
func (l *linter) silence() {
	annotation := l.root.Field("metadata").Field("annotations").Field(ignoreAnnotation)
	var ids []string
	for _, c := range silenceable {
		ids = append(ids, c.id)
	}
	silenced := map[[2]string]bool{}
	for entry := range strings.SplitSeq(annotation.Value.Str(), ",") {
		id, rule, _ := strings.Cut(strings.TrimSpace(entry), ":")
		if slices.Contains(ids, id) {
			silenced[[2]string{id, strings.TrimSpace(rule)}] = true
		} else if id != "" {
			l.report(annotation, suspect.because("%q is not a finding that can be silenced", id).so("%s", choose(id, ids)))
		}
	}
	l.findings = slices.DeleteFunc(l.findings, func(f Finding) bool {
		return silenced[[2]string{f.ID, ""}] || silenced[[2]string{f.ID, l.ruleAt(f.Pointer)}]
	})
}

func (l *linter) ruleAt(pointer string) string {
	return ruleOf(l.doc.Value, pointer).Get("name").Str()
}

// ruleOf returns the rule that a pointer leads into, or else the spec.
func ruleOf(policy value.Value, pointer string) value.Value {
	rest, _ := strings.CutPrefix(pointer, "/spec/rules/")
	index, _, _ := strings.Cut(rest, "/")
	rules := policy.At("spec", "rules").Items()
	if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(rules) {
		return rules[i]
	}
	return policy.Get("spec")
}

// choose names the choice that word is a slip for, or else all of them.
func choose(word string, choices []string) string {
	if closest := diag.Closest(word, choices); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "write one of " + strings.Join(choices, ", ")
}
