package celpolicy

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// webhookConditions are a kyverno.io policy's webhookConfiguration.matchConditions.
type webhookConditions struct {
	conditions []*celexpr.Expression
	needs      program.Needs
	err        error // why they do not compile
}

// compileWebhookConditions reports nothing, since the API server says which conditions are valid.
func compileWebhookConditions(list cursor.Node) program.Conditions {
	scope, report := celexpr.Scope{Native: true}, new(cursor.Report)
	conditions := compileConditions(&scope, cursor.Detached(list.Value, report))
	list.Adopt(report)
	if report.Failed() {
		return &webhookConditions{err: errors.New(report.FirstMessage())}
	}
	return &webhookConditions{conditions: conditions, needs: scope.Needs &^ program.NeedsNamespace}
}

// Needs implements [program.Conditions].
func (w *webhookConditions) Needs() program.Needs { return w.needs }

// Hold implements [eval.Conditions]. As in the API server, namespaceObject is null.
func (w *webhookConditions) Hold(s eval.Session) (bool, error) {
	if w.err != nil {
		return false, w.err
	}
	inputs := celexpr.Inputs{OldObject: s.Request().OldObject, Namespace: value.NullValue}
	if s.Subject().Operation != admission.Delete {
		inputs.Object = s.Subject().Object
	}
	f := celexpr.FrameOf(s)
	f.Bind(&inputs, nil)
	return allHold(f, w.conditions)
}
