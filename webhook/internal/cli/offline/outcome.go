package offline

import "github.com/stile-policy/stile/engine"

// StatusWarn is a failure that does not count as one: that of a policy which is
// not scored, or of an Audit rule under [Config.AuditWarn].
const StatusWarn engine.Status = "warn"

// Outcome is what the policies made of one resource.
type Outcome struct {
	Resource *Resource
	// Results are in the order that the rules ran.
	Results []Result
	// Object is the resource after every mutation, as JSON.
	Object []byte
	// IsPinned says that an image rule added a digest to Object after the last mutation. No result tells of that.
	IsPinned bool
	// Trace says what each policy did and why, if [Config.Explain] is set.
	Trace []engine.Step
	// Err says why no request could be made of the resource.
	Err error
}

// Result is what one rule made of a resource. Its Status may also be [StatusWarn].
type Result struct {
	engine.RuleResult
	// Policy stands in place of the engine's, and has its file too.
	Policy *Policy
	// Object is the resource as a mutate rule left it, and nil for other rules.
	Object []byte
}

// ObjectAfter returns the resource as a policy's last mutate rule left it, or
// after every mutation if none of that policy's ran.
func (o *Outcome) ObjectAfter(policy *Policy) []byte {
	object := o.Object
	for _, result := range o.Results {
		if result.Policy == policy && result.Object != nil {
			object = result.Object
		}
	}
	return object
}

// Counts says how many results have each status.
type Counts map[engine.Status]int

// Add counts the results of an outcome. A resource that could not be judged is one error.
func (c Counts) Add(outcome *Outcome) {
	if outcome.Err != nil {
		c[engine.StatusError]++
	}
	for _, result := range outcome.Results {
		c[result.Status]++
	}
}

// RuleID is policy/rule, or the policy alone if it has no named rules.
func (r *Result) RuleID() string {
	if r.Rule == "" {
		return r.Policy.ID.String()
	}
	return r.Policy.ID.String() + "/" + r.Rule
}
