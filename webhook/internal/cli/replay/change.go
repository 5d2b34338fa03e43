package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Change is how the new policies treat a request otherwise.
type Change string

// The changes.
const (
	Denied  Change = "denied"
	Allowed Change = "allowed"
	Mutated Change = "mutated"
	// Audited is a request that both allow, but that more or fewer Audit rules fail.
	Audited Change = "audited"
	// Uncertain is one of the others, where the input lacks something that the verdict may rest on.
	Uncertain Change = "uncertain"
)

// Changes lists them in the order of a report.
var Changes = []Change{Denied, Allowed, Mutated, Audited, Uncertain}

func (j *judge) change() Change {
	before, after := &j.before, &j.after
	switch was, is := before.result.Allowed(), after.result.Allowed(); {
	case was && !is:
		return Denied
	case !was && is:
		return Allowed
	case !is && j.isMasked():
		return Uncertain
	case !is:
		return ""
	}
	// Equal replies have equal patches, and cost no allocation.
	before.reply, after.reply = before.result.AppendReview(before.reply[:0]), after.result.AppendReview(after.reply[:0])
	switch {
	case !bytes.Equal(before.reply, after.reply) && !bytes.Equal(before.result.Patch(), after.result.Patch()) && !decode.SameJSON(before.result.Object(), after.result.Object()):
		return Mutated
	case before.result.Count(engine.StatusFail) != after.result.Count(engine.StatusFail):
		return Audited
	}
	return ""
}

// isMasked reports whether a side denies only for want of an answer, and so hides what a changed policy would do.
func (j *judge) isMasked() bool {
	isBlind := func(v *verdict) bool {
		return v.unanswered != nil && !slices.ContainsFunc(v.result.Rules(), func(r engine.RuleResult) bool { return r.Denies && r.Status == engine.StatusFail })
	}
	return (isBlind(&j.before) || isBlind(&j.after)) && len(j.changedRules()) > 0
}

// explain finds the policies behind a change.
func (j *judge) explain(ctx context.Context, change Change, x exchange) Difference {
	request := x.request.Summary()
	d := Difference{
		Change: change, Place: x.at, Operation: request.Operation, Kind: request.Kind, Namespace: request.Namespace,
		Name: cmp.Or(request.Name, request.Object.Name), User: userOf(x.review),
	}
	var rules []engine.RuleResult
	switch change {
	case Denied:
		rules = slices.DeleteFunc(j.after.result.Rules(), func(r engine.RuleResult) bool { return !r.Denies })
	case Allowed:
		rules = slices.DeleteFunc(j.before.result.Rules(), func(r engine.RuleResult) bool { return !r.Denies })
	case Audited:
		rules = unmatched(j.before.failures(), j.after.failures())
	case Uncertain:
		rules = j.changedRules()
	default:
		// A rule that follows a changed one leaves another object too, so those of an unchanged policy are not to blame.
		rules = unmatched(j.before.mutations(), j.after.mutations())
		if changed := slices.DeleteFunc(slices.Clone(rules), j.isUnchanged); len(changed) > 0 {
			rules = changed
		}
		if len(rules) == 0 { // An image rule pins a digest with no result of a mutation.
			rules = j.changedRules()
		}
	}
	readsOld := false
	for _, rule := range rules {
		if id := rule.Policy.ID(); !slices.Contains(d.Policies, id.String()) {
			d.Policies, readsOld = append(d.Policies, id.String()), readsOld || j.before.readsOld[id] || j.after.readsOld[id]
		}
	}
	switch query := cmp.Or(j.after.unanswered, j.before.unanswered); {
	case query != nil && (change == Uncertain || slices.Contains(d.Policies, query.Policy.String())):
		what := strings.TrimSpace(fmt.Sprint(query.Type, " ", query.URL, " ", strings.TrimPrefix(query.Namespace+"/"+query.Name, "/")))
		if len(query.Images) > 0 {
			what = "images " + query.Images[0].Image
		}
		d.Change, d.Detail = Uncertain, "this look-up has no answer: "+what
		if change != Uncertain {
			d.Detail = fmt.Sprintf("%s, but %s", change, d.Detail)
		}
	case change == Uncertain:
		d.Detail = "the changed policy reads the old object, which an audit log does not have"
	case x.lacksOld && readsOld:
		d.Change, d.Detail = Uncertain, fmt.Sprintf("%s, but the policy reads the old object, which an audit log does not have", change)
	case x.lacksOld && ((change == Denied && j.after.mayExcuse(ctx, x)) || (change == Allowed && j.before.mayExcuse(ctx, x))):
		d.Change, d.Detail = Uncertain, fmt.Sprintf("%s, unless the old object had the violation too, which an audit log does not show", change)
	case change == Mutated && request.Kind == "Secret":
		d.Detail = "the patches are not shown for a Secret"
	case change == Mutated:
		d.Detail = onlyIn("before", j.before.result.Patch(), j.after.result.Patch()) + "; " + onlyIn("after", j.after.result.Patch(), j.before.result.Patch())
	case len(rules) > 0:
		d.Detail = strings.TrimPrefix(rules[0].Rule+": ", ": ") + strings.TrimSpace(rules[0].PublicMessage())
	}
	d.Detail = clip.Message(d.Detail)
	return d
}

// mayExcuse reports whether allowExistingViolations would let an update pass, had the old object been like the new.
func (v *verdict) mayExcuse(ctx context.Context, x exchange) bool {
	object := memberOf(memberOf(x.review, "request"), "object")
	review := slices.Concat(bytes.TrimSuffix(x.review, []byte("}}")), []byte(`,"oldObject":`), object, []byte("}}"))
	var request engine.Request
	if request.ParseReview(review) != nil {
		return false
	}
	var result engine.Result
	v.set.Apply(ctx, &request, engine.Options{Host: v.host}, &result)
	return result.Allowed()
}

// readersOfOld returns the results of the changed policies that read the old object.
func (j *judge) readersOfOld() []engine.RuleResult {
	return slices.DeleteFunc(j.changedRules(), func(rule engine.RuleResult) bool {
		return !j.before.readsOld[rule.Policy.ID()] && !j.after.readsOld[rule.Policy.ID()]
	})
}

func (j *judge) changedRules() []engine.RuleResult {
	return slices.DeleteFunc(append(j.before.result.Rules(), j.after.result.Rules()...), j.isUnchanged)
}

func (j *judge) isUnchanged(rule engine.RuleResult) bool {
	id := rule.Policy.ID()
	return j.before.digests[id] == j.after.digests[id]
}

func userOf(review []byte) (name string) {
	_ = json.Unmarshal(memberOf(memberOf(memberOf(review, "request"), "userInfo"), "username"), &name) // A stored object has no user.
	return name
}

// effect is a rule's result, and what tells it from the other side's.
type effect struct {
	engine.RuleResult
	key string
}

func (v *verdict) failures() (effects []effect) {
	for _, rule := range v.result.Rules() {
		if rule.Status == engine.StatusFail {
			effects = append(effects, effect{rule, rule.Policy.ID().String() + "/" + rule.Rule})
		}
	}
	return effects
}

// mutations keys each rule by the object that it leaves.
func (v *verdict) mutations() (effects []effect) {
	for i, rule := range v.result.Rules() {
		if rule.Type == engine.RuleMutate && rule.Status == engine.StatusPass {
			effects = append(effects, effect{rule, rule.Policy.ID().String() + string(v.result.ObjectAfter(i))})
		}
	}
	return effects
}

// unmatched returns the results that only one side has.
func unmatched(before, after []effect) (rules []engine.RuleResult) {
	for _, sides := range [][2][]effect{{after, before}, {before, after}} {
		others := map[string]bool{}
		for _, e := range sides[1] {
			others[e.key] = true
		}
		for _, e := range sides[0] {
			if !others[e.key] {
				rules = append(rules, e.RuleResult)
			}
		}
	}
	return rules
}

// onlyIn lists the operations of a patch that the other does not have.
func onlyIn(side string, patch, other []byte) string {
	var operations []json.RawMessage
	_ = json.Unmarshal(patch, &operations) // It is a list, or nil.
	operations = slices.DeleteFunc(operations, func(operation json.RawMessage) bool { return bytes.Contains(other, operation) })
	return fmt.Sprintf("only %s: %s", side, operations)
}
