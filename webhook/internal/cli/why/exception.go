package why

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// maxRounds bounds the search. Lifting one rule can bring another to light, in the object or in its Pods.
const maxRounds = 6

func firstDenied(chain []*admission) *admission {
	if i := slices.IndexFunc(chain, func(a *admission) bool { return len(a.denials()) > 0 }); i >= 0 {
		return chain[i]
	}
	return nil
}

// propose adds exceptions until the engine admits the whole chain with them, as they are printed.
func (q *inquiry) propose(ctx context.Context, chain []*admission, answer *Answer) error {
	first, namespace := chain[0].request, q.exceptionNamespace(chain[0].namespace())
	if firstDenied(chain) == nil {
		return nil
	}
	if q.installation.doubtsExceptions {
		answer.NoException = "it is not known where exceptions count. Give --exception-namespace"
		return nil
	}
	if namespace == "" {
		answer.NoException = "exceptions count in no namespace. With --exception-namespace, this shows the one that Stile would take with that flag"
		return nil
	}
	var exceptions []object
	for range maxRounds {
		more, err := q.exceptionsFor(firstDenied(chain))
		if err != nil {
			return err
		}
		for _, exception := range more {
			exceptions = q.addException(exceptions, exception, namespace, first.resource.ID)
		}
		text, set := asYAML(exceptions), q.set
		compiled, problems := engine.Load("exception", []byte(text))
		if problems.Err() != nil {
			answer.NoException = "the one that was made does not compile: " + problems.Err().Error()
			return nil //nolint:nilerr // The denial is still explained.
		}
		for _, exception := range compiled {
			set = set.With(exception)
		}
		if chain, err = q.admitAll(ctx, set, first); err != nil {
			return err
		}
		if firstDenied(chain) == nil {
			answer.Exceptions = text
			return nil
		}
	}
	stubborn := firstDenied(chain).denials()[0]
	answer.NoException = "none lifts " + (&Rule{Policy: stubborn.Policy.ID().String(), Rule: stubborn.Rule}).ID()
	return nil
}

// exceptionNamespace prefers the object's own, and is "" if exceptions count in none.
func (q *inquiry) exceptionNamespace(own string) string {
	accepted := q.installation.exceptionNamespaces
	switch {
	case len(accepted) == 0:
		return ""
	case q.installation.acceptsExceptionsIn(own):
		return cmp.Or(own, q.installation.namespace)
	}
	return accepted[0]
}

func (q *inquiry) exceptionsFor(a *admission) (exceptions []object, _ error) {
	var file spool.File
	defer file.Close()
	report := formats.Exceptions(&file, formats.AsJSON, 0)
	for _, denial := range a.denials() {
		denial.Status = engine.StatusFail // An error needs an exception too.
		outcome := offline.Outcome{Resource: a.resource, Object: denial.object, Results: []offline.Result{{RuleResult: denial.RuleResult, Policy: q.policies[denial.Policy.ID()]}}}
		if err := report.Add(&outcome); err != nil {
			return nil, err
		}
	}
	var lines bytes.Buffer
	err := report.Write(&lines, formats.Run{})
	for line := range bytes.Lines(lines.Bytes()) {
		exceptions = append(exceptions, parse(line))
	}
	return exceptions, err
}

// addException joins an exception to one for the same objects, or else gives it a name that is free.
func (q *inquiry) addException(exceptions []object, next object, namespace string, id offline.ResourceID) []object {
	list := "exceptions"
	if strings.HasPrefix(textOf(next, "apiVersion"), policygroup.CEL) {
		list = "policyRefs"
	}
	scopeOf := func(exception object) string {
		spec := child(exception, "spec")
		return string(encode([]any{exception["apiVersion"], spec["match"], spec["podSecurity"], spec["matchConditions"]}))
	}
	for _, exception := range exceptions {
		if scopeOf(exception) == scopeOf(next) {
			spec, added := child(exception, "spec"), items(child(next, "spec"), list)[0]
			if known, _ := spec[list].([]any); !bytes.Contains(encode(known), encode(added)) {
				spec[list] = append(known, added)
			}
			return exceptions
		}
	}
	stem := strings.Trim(notInAName.ReplaceAllString(strings.ToLower(id.Namespace+"-"+id.Kind+"-"+id.Name), "-"), "-")
	key := kube.Key{Namespace: namespace, Name: strings.TrimRight(stem[:min(len(stem), 240)], "-")}
	for n, stem := 2, key.Name; q.exceptionNames[key]; n++ {
		key.Name = fmt.Sprint(stem, "-", n)
	}
	q.exceptionNames[key] = true
	next["metadata"] = object{"namespace": key.Namespace, "name": key.Name}
	return append(exceptions, next)
}
