package why

import "github.com/stile-policy/stile/engine"

// reportVersion changes when a field goes or changes its meaning, not when one is added.
const reportVersion = 1

// Verdict is what becomes of a request.
type Verdict string

// The verdicts.
const (
	Admitted Verdict = "admitted"
	// Unknown means that nothing is known to deny the request, and that something which could was not judged.
	Unknown Verdict = "unknown"
	Denied  Verdict = "denied"
)

// Effect is what a rule does to a request.
type Effect string

// The effects.
const (
	Denies   Effect = "deny"
	Unjudged Effect = "unknown"
	Audits   Effect = "audit"
	Ignored  Effect = "ignored"
	Excepted Effect = "excepted"
	Excused  Effect = "existing"
	Mutates  Effect = "mutate"
)

// Report is the answer to a [Question]. docs/why.md describes its JSON.
type Report struct {
	Version int      `json:"version"`
	Verdict Verdict  `json:"verdict"`
	User    string   `json:"user"`
	Groups  []string `json:"groups"`
	// Notes say what could not be read, and what is assumed in its place.
	Notes   []string  `json:"notes,omitempty"`
	Answers []*Answer `json:"answers"`
}

// Answer is about one object.
type Answer struct {
	// Requests are the object's own, then those by which a controller makes its Pods.
	Requests []*Judged `json:"requests"`
	// Exceptions is YAML that admits them all. If it is empty and one is denied, NoException says why.
	Exceptions  string `json:"exceptions,omitempty"`
	NoException string `json:"noException,omitempty"`
}

// Judged is one request, and all but the rules that have nothing to say of it.
type Judged struct {
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace,omitempty"`
	Name      string           `json:"name"`
	Operation engine.Operation `json:"operation"`
	User      string           `json:"user"`
	Verdict   Verdict          `json:"verdict"`
	Reason    string           `json:"reason"`
	Rules     []Rule           `json:"rules"`
	Trace     []engine.Step    `json:"trace,omitempty"`
}

// Rule is what one rule made of a request.
type Rule struct {
	Effect     Effect `json:"effect"`
	PolicyKind string `json:"policyKind"`
	Policy     string `json:"policy"`
	Rule       string `json:"rule,omitempty"`
	Message    string `json:"message,omitempty"`
	// Exceptions are those that lift it.
	Exceptions []string    `json:"exceptions,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
	// Lines are those of the policy that deny, as kubectl get -o yaml numbers them.
	Lines []Line `json:"lines,omitempty"`
}

// ID is policy/rule, or the policy alone if it has no named rules.
func (r *Rule) ID() string {
	if r.Rule == "" {
		return r.Policy
	}
	return r.Policy + "/" + r.Rule
}

// Violation is an [engine.Violation], and where the resource has it.
type Violation struct {
	Path     string `json:"path,omitempty"`
	Found    string `json:"found,omitempty"`
	Expected string `json:"expected,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// Line is a line of a policy.
type Line struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

func (r *Report) add(answer *Answer) {
	r.Answers = append(r.Answers, answer)
	for _, request := range answer.Requests {
		if r.Verdict != Denied && request.Verdict != Admitted {
			r.Verdict = request.Verdict
		}
	}
}
