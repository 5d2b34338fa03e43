package program

// Script is a body that an extension has compiled, such as one in CEL. The packages
// that make one are linked only if the program asks for them; eval.Script runs it.
type Script interface {
	// Needs says what the script can ask of the host.
	Needs() Needs
	// Triggers is for a rule that has no Match, and lists what the script matches.
	Triggers() []Trigger
}

// Source is a context entry that an extension has compiled. eval.Source loads it.
type Source interface {
	Needs() Needs
}

// Conditions are a webhook's match conditions. eval.Conditions runs them.
type Conditions interface {
	Needs() Needs
}

// Needs is a set of look-ups.
type Needs uint8

// The look-ups that a host may have to prepare for.
const (
	NeedsNamespace Needs = 1 << iota
	NeedsNamespaceLabels
	NeedsAPI
	NeedsService
	NeedsGlobalContext
	NeedsImages
)

// ScriptNeeds joins the needs of the policy's scripts and sources.
func (p *Policy) ScriptNeeds() (needs Needs) {
	if p.Exception != nil && p.Exception.Script != nil {
		needs = p.Exception.Script.Needs()
	}
	if p.Conditions != nil {
		needs |= p.Conditions.Needs()
	}
	for i := range p.Rules {
		if script := p.Rules[i].Script; script != nil {
			needs |= script.Needs()
		}
	}
	for _, entry := range p.Entries() {
		if entry.Source != nil {
			needs |= entry.Source.Needs()
		}
	}
	return needs
}
