package why

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

func (q *inquiry) answer(ctx context.Context, r *request) (*Answer, error) {
	chain, err := q.admitAll(ctx, q.set, r)
	if err != nil {
		return nil, err
	}
	answer := new(Answer)
	for _, a := range chain {
		answer.Requests = append(answer.Requests, a.judged(ctx))
	}
	return answer, q.propose(ctx, chain, answer)
}

var effectOrder = []Effect{Denies, Unjudged, Excepted, Excused, Audits, Ignored, Mutates}

func (a *admission) judged(ctx context.Context) *Judged {
	id := a.resource.ID
	judged := &Judged{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Operation: a.operation, User: a.request.user.Username, Rules: []Rule{}, Trace: a.trace}
	counts := map[Effect]int{}
	for i := range a.results {
		found := &a.results[i]
		rule := Rule{Effect: found.effect(), PolicyKind: found.Policy.ID().Kind, Policy: found.Policy.ID().String(), Rule: found.Rule}
		switch rule.Effect {
		case "":
			continue
		case Unjudged:
			rule.Message = found.blind.Error()
		case Excepted:
			for _, exception := range found.Exceptions {
				rule.Exceptions = append(rule.Exceptions, exception.String())
			}
		case Denies:
			rule.Message = strings.TrimSpace(found.PublicMessage())
			rule.Violations, rule.Lines = a.places(ctx, found)
		case Audits, Ignored:
			rule.Message = strings.TrimSpace(found.PublicMessage())
		case Excused, Mutates:
		}
		counts[rule.Effect]++
		judged.Rules = append(judged.Rules, rule)
	}
	slices.SortStableFunc(judged.Rules, func(a, b Rule) int { return slices.Index(effectOrder, a.Effect) - slices.Index(effectOrder, b.Effect) })
	judged.Verdict, judged.Reason = a.verdict(counts)
	return judged
}

// effect is "" for a result that is not worth a line.
func (r *result) effect() Effect {
	switch {
	case r.blind != nil:
		return Unjudged
	case r.Denies:
		return Denies
	case len(r.Exceptions) > 0:
		return Excepted
	case r.Status == engine.StatusFail || (r.Status == engine.StatusError && r.Audit):
		return Audits
	case r.Status == engine.StatusError:
		return Ignored
	case r.Status == engine.StatusSkip && strings.Contains(r.Message, "existing violations"):
		return Excused
	case r.Status == engine.StatusPass && r.Type == engine.RuleMutate:
		return Mutates
	}
	return ""
}

func (a *admission) verdict(counts map[Effect]int) (Verdict, string) {
	doubts := a.doubts()
	wouldDeny := rules(counts[Denies]) + " would deny it"
	if doubts != nil {
		wouldDeny += ", and not all could be judged"
	}
	switch {
	case a.installation.isDisarmed:
		return Admitted, "Stile has registered no webhooks, as after 'stile disarm'; " + wouldDeny
	case a.installation.shadow:
		return Admitted, "Stile runs in shadow; " + wouldDeny
	case counts[Denies] > 0:
		return Denied, "by " + rules(counts[Denies])
	case counts[Excepted] > 0 && a.installation.doubtsExceptions:
		return Unknown, "it is admitted if the exceptions below count, which --exception-namespace says"
	case doubts != nil:
		return Unknown, "not all could be judged: " + strings.Join(doubts, "; ")
	case a.exemption != "" && len(a.results) == 0:
		return Admitted, "exempt: " + a.exemption
	case len(a.results) == 0:
		return Admitted, "no rule applies to it"
	}
	phrases := map[Effect]string{
		Audits: "only audited by %s", Ignored: "an error is ignored in %s", Excepted: "excepted from %s", Unjudged: "not judged by %s in Audit",
		Excused: "the stored object already breaks %s, which --operation CREATE shows",
	}
	var reasons []string
	for _, effect := range effectOrder {
		if counts[effect] > 0 && phrases[effect] != "" {
			reasons = append(reasons, fmt.Sprintf(phrases[effect], rules(counts[effect])))
		}
	}
	if reasons == nil {
		return Admitted, "no rule fails"
	}
	return Admitted, strings.Join(reasons, "; ")
}

func rules(count int) string {
	if count == 1 {
		return "1 rule"
	}
	return fmt.Sprint(count, " rules")
}
