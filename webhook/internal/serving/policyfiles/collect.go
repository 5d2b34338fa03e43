package policyfiles

import (
	"fmt"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// definition is the index-th policy of a file.
type definition struct {
	file  *file
	index int
}

// collect returns the policies of all the files. What could not be enforced is
// an error: the second of two with one ID, and a rule that writes objects.
func collect(compiled []file, problems *Problems) []*engine.Policy {
	var policies []*engine.Policy
	seen := map[engine.PolicyID]definition{}
	places := locator{}
	for f := range compiled {
		for i, policy := range compiled[f].policies {
			id, here := policy.ID(), definition{&compiled[f], i}
			first, taken := seen[id]
			switch {
			case !taken:
				seen[id] = here
				policies = append(policies, policy)
				for _, missing := range needsCluster(policy) {
					problems.add(engine.Diagnostic{Position: places.find(here), Message: missing})
				}
			case problems.errors.count >= maxShown:
				problems.errors.add(nil, 1)
			default:
				problems.add(engine.Diagnostic{
					Position:   places.find(here),
					Message:    fmt.Sprintf("%s %s is already defined at %s", id.Kind, id, places.find(first)),
					Suggestion: "rename or remove one of them",
				})
			}
		}
	}
	return policies
}

// needsCluster describes each rule that writes objects.
func needsCluster(policy *engine.Policy) (problems []string) {
	features := map[engine.RuleType]string{engine.RuleGenerate: "generate", engine.RuleMutateExisting: "mutate.targets", engine.RuleCleanup: "cleanup"}
	for _, job := range policy.Background().Jobs {
		problem := features[job.Type] + " is not supported by stile serve with --policies, which writes no objects"
		if job.Name != "" {
			problem = fmt.Sprintf("rule %q: %s", job.Name, problem)
		}
		problems = append(problems, problem)
	}
	return problems
}

// locator finds where policies are written. A compiled policy does not know, so
// it parses their files again.
type locator map[*file][]engine.Document

func (l locator) find(d definition) engine.Position {
	docs, parsed := l[d.file]
	if !parsed {
		content, _ := files.Read(d.file.name, nil) // failing that, the name alone will do
		all, _ := engine.ParseFile(d.file.name, content)
		for _, doc := range all {
			if doc.IsPolicy() {
				docs = append(docs, doc)
			}
		}
		l[d.file] = docs
	}
	if len(docs) != len(d.file.policies) {
		return engine.Position{File: d.file.name}
	}
	return docs[d.index].Position("/metadata/name")
}
