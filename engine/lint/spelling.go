package lint

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
)

// movedFields are those of a spec that Kyverno has deprecated, each with what to do.
var movedFields = [][2]string{
	{"validationFailureAction", "write failureAction under each rule's validate, or in each item of its verifyImages"},
	{"validationFailureActionOverrides", "write failureActionOverrides under each rule's validate"},
	{"failurePolicy", "move it under webhookConfiguration"},
	{"webhookTimeoutSeconds", "write timeoutSeconds under webhookConfiguration"},
	{"mutateExistingOnPolicyUpdate", "move it under each rule's mutate"},
	{"generateExisting", "move it under each rule's generate"},
	{"generateExistingOnPolicyUpdate", "write generateExisting under each rule's generate"},
	{"schemaValidation", "remove it: it has no effect"},
}

func (l *linter) oldSpec(spec cursor.Node) {
	l.oldAction(spec.Field("validationFailureAction"), spec.Field("validationFailureActionOverrides"))
	for _, moved := range movedFields {
		// Kyverno's CRD writes Audit into every stored policy.
		if n := spec.Field(moved[0]); n.IsSet() && (n.Value.Str() != "Audit" || !l.doc.Value.At("metadata", "uid").Exists()) {
			l.report(n, deprecated.because("Kyverno has deprecated spec.%s", moved[0]).so("%s", moved[1]))
		}
	}
}

func (l *linter) oldAction(action, overrides cursor.Node) {
	all := []cursor.Node{action}
	for _, item := range overrides.Items() {
		all = append(all, item.Field("action"))
	}
	for _, n := range all {
		if written := n.Value.Str(); written == "audit" || written == "enforce" {
			l.respell(n, written, strings.ToUpper(written[:1])+written[1:])
		}
	}
}

func (l *linter) respell(n cursor.Node, old, current string) {
	l.report(n, deprecated.because("%q is an old spelling", old).so("write %s", current).replacing(old, current))
}

func (l *linter) oldSelection(block cursor.Node) {
	if block.Value.Get("resources").Len() > 0 {
		l.report(block.Field("resources"), deprecated.because("resources directly under %s is an old spelling", block.Key()).so("make it an item of any"))
	}
	for _, filter := range compile.FiltersOf(block) {
		if name := filter.Field("resources").Field("name"); name.IsSet() {
			l.report(name, deprecated.because(`"name" is an old spelling`).so("write names, with a list"))
		}
	}
}

func (l *linter) oldOperator(n cursor.Node) {
	switch written := n.Value.Str(); written {
	case "Equal", "NotEqual":
		l.respell(n, written, written+"s")
	case "In", "NotIn":
		l.report(n, deprecated.because("Kyverno has deprecated the operator %s", written).so("write All%s or Any%[1]s", written))
	}
}
