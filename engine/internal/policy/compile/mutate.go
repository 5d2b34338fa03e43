package compile

import (
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/mutate"
)

var patchFields = []string{"patchStrategicMerge", "patchesJson6902", "foreach"}

func compileMutateRule(n cursor.Node, rule *program.Rule) {
	rule.Phases = program.Mutate
	bodies := append([]string{"overlay", "patches"}, patchFields...)
	if !n.Allow(append([]string{"targets", "mutateExistingOnPolicyUpdate"}, bodies...)...) {
		return
	}
	n.Field("mutateExistingOnPolicyUpdate").Bool(false)
	subject := objectVariable
	rule.Targets = compileTargets(n.Field("targets"))
	if rule.Targets != nil {
		rule.Phases, subject = program.MutateExisting, "target"
	}
	body := n.OptionalChoice(bodies...)
	if !body.IsSet() {
		n.Choice(patchFields...) // The error does not offer the old spellings.
	}
	rule.Mutation = new(compileMutation(body, subject))
}

func compileMutation(n cursor.Node, subject string) (mutation program.Mutation) {
	switch n.Key() {
	case "overlay":
		n.Warnf("overlay is an old spelling, which Kyverno no longer reads").Suggest("write patchStrategicMerge")
		mutation.Patch = mutate.CompileMerge(n, subject)
	case "patches":
		n.Warnf("patches is an old spelling, which Kyverno no longer reads").Suggest("write patchesJson6902")
		mutation.Patch = mutate.CompileOperationList(n)
	case "patchStrategicMerge":
		mutation.Patch = mutate.CompileMerge(n, subject)
	case "patchesJson6902":
		mutation.Patch = mutate.CompileOperations(n)
	case "foreach":
		for _, item := range n.Items() {
			mutation.ForEach = append(mutation.ForEach, compileMutationLoop(item, subject))
		}
	}
	return mutation
}

func compileMutationLoop(n cursor.Node, subject string) program.MutationLoop {
	n.Allow(append([]string{"list", "order", "context", "preconditions"}, patchFields...)...)
	body := n.Choice(patchFields...)
	order := n.Field("order").OneOf("Ascending", "Descending")
	return program.MutationLoop{
		Loop:     compileLoop(n),
		Mutation: compileMutation(body, subject),
		// A merge puts new items in front, so going backwards keeps their order.
		Descending: order == "Descending" || (order == "" && body.Key() == "patchStrategicMerge"),
	}
}
