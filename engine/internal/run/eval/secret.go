package eval

import "github.com/stile-policy/stile/engine/internal/data/value"

// hidesValues reports whether what the running rule computes may quote a Secret:
// the one that it judges, or one that it has read.
func (e *Evaluator) hidesValues() bool { return e.env.HasReadSecret || e.request.Kind.Is("", "Secret") }

// noteRead is told of each object, or list of objects, that a rule gets from its host.
func (e *Evaluator) noteRead(data value.Value) {
	if items := data.Items(); len(items) > 0 {
		data = items[0]
	}
	if kind := data.Get("kind").Str(); kind != "Secret" && kind != "SecretList" {
		return
	}
	e.env.HasReadSecret = true
	if e.env.Trace != nil {
		e.env.Trace.HideValues = true
	}
}

// hideProperties keeps a Secret out of reports. All of a script's properties are computed.
func (e *Evaluator) hideProperties() {
	if e.rule.Properties != nil {
		e.detail.Properties = e.rule.Properties.Masked(&e.arena, hidden)
		return
	}
	for _, property := range e.detail.Properties.Members() {
		e.detail.Properties = e.arena.With(e.detail.Properties, property.Key, value.OfString(hidden))
	}
}
