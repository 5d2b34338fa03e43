package rbac

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Missing is the rules that would give a policy what it needs.
type Missing struct {
	// Work is what its rules cannot do without.
	Work []Rule
	// Reads is what reports need, and what lets Stile follow objects without polling.
	Reads []Rule
	// Deletes is set if the rules are for the identity that cleans up.
	Deletes bool
	// Kinds are those that it generates and the cluster does not have.
	Kinds []string
}

// Advice names the rules, and how Stile gets them.
func (l *Missing) Advice() string {
	var merged []Rule
	for _, rule := range slices.Concat(l.Work, l.Reads) {
		merged = including(merged, rule.Groups[0], rule.Resources[0], rule.Verbs)
	}
	var rules []string
	for _, rule := range merged {
		rules = append(rules, rule.String())
	}
	label := "rbac.stile-policy.io/aggregate-to-stile"
	if l.Deletes {
		label += "-cleanup"
	}
	return "add to a ClusterRole with the label " + label + `: "true" the rules [` + strings.Join(rules, ", ") + "]"
}

// Check compares what jobs and scans need with what is granted.
type Check struct {
	Catalog *kube.Catalog
	// Own is Stile's, and Cleanup that of the identity that cleans up.
	Own, Cleanup *Granted
	// Refused gives what only running a policy has shown it to need.
	Refused func(engine.PolicyID) []Need
}

// Need is some verbs on a resource.
type Need struct {
	Group, Resource string
	Verbs           []string
}

// Equal compares two needs.
func (n Need) Equal(other Need) bool {
	return n.Group == other.Group && n.Resource == other.Resource && slices.Equal(n.Verbs, other.Verbs)
}

// Missing returns those of the needs that are not granted. A nil Granted has nothing.
func (g *Granted) Missing(needs []Need) (missing Missing) {
	for _, need := range needs {
		for _, verb := range cmp.Or(g, new(Granted)).MissingVerbs(need.Group, need.Resource, need.Verbs...) {
			rules := &missing.Work
			if verb == "watch" {
				rules = &missing.Reads
			}
			*rules = including(*rules, need.Group, need.Resource, []string{verb})
		}
	}
	return missing
}

// VerbsToGenerate lists all that a job does with the objects that it makes.
func VerbsToGenerate(job engine.Job) []string {
	verbs := append([]string{"get"}, writeVerbs(job)...)
	if job.Synchronize {
		verbs = append(verbs, "list", "watch")
	}
	return verbs
}

// Of returns what is lacking for some jobs, and for scanning some kinds.
func (c Check) Of(jobs []engine.Job, scanned []engine.Trigger) (missing Missing) {
	for _, job := range jobs {
		triggers := kindmatch.Resources(slices.DeleteFunc(slices.Clone(job.Triggers), kindmatch.IsWildcard), c.Catalog)
		if job.Type == engine.RuleCleanup {
			missing.Work, missing.Deletes = c.Cleanup.add(missing.Work, triggers, "", "list", "delete"), true
			continue
		}
		missing.Work = c.Own.add(missing.Work, triggers, "", "get")
		if job.Requests != nil { // Only the history shows a request whose object has changed again.
			missing.Reads = c.Own.add(missing.Reads, triggers, "", "list", "watch")
		}
		watched := kindmatch.Resources(kindmatch.Watched(job), c.Catalog)
		missing.Work = c.Own.add(missing.Work, watched, "", "list")
		if job.Existing {
			missing.Work = c.Own.add(missing.Work, triggers, "", "list")
		}
		if missing.Reads = c.Own.add(missing.Reads, watched, "", "watch"); job.Synchronize {
			missing.Reads = c.Own.add(missing.Reads, triggers, "", "list", "watch")
		}
		missing.Work = c.Own.add(missing.Work, kindmatch.Resources(job.Reads, c.Catalog), "", "get")
		for _, written := range job.Writes {
			subresource := written.Subresource
			written.Subresource = ""
			resources := kindmatch.Resources([]engine.Trigger{written}, c.Catalog)
			isServed := slices.ContainsFunc(c.Catalog.Served, func(s kube.Served) bool { return kindmatch.Names(written, &s) })
			if job.Type == engine.RuleGenerate && !isServed && !slices.Contains(missing.Kinds, written.Kind) {
				missing.Kinds = append(missing.Kinds, written.Kind)
			}
			missing.Work = c.Own.add(c.Own.add(missing.Work, resources, "", "get"), resources, subresource, writeVerbs(job)...)
			if job.Synchronize {
				missing.Reads = c.Own.add(missing.Reads, resources, "", "list", "watch")
			}
		}
	}
	missing.Reads = c.Own.add(missing.Reads, kindmatch.Scanned(scanned, c.Catalog), "", "get", "list", "watch")
	return missing
}

func writeVerbs(job engine.Job) []string {
	verbs := []string{"create"}
	switch {
	case job.Type == engine.RuleMutateExisting:
		return []string{"update"}
	case job.ServerSideApply:
		verbs = append(verbs, "patch")
	case job.Synchronize:
		verbs = append(verbs, "update")
	}
	if job.Synchronize {
		verbs = append(verbs, "delete")
	}
	return verbs
}

// add adds those of the verbs that are not granted.
func (g *Granted) add(rules []Rule, resources []kube.Served, subresource string, verbs ...string) []Rule {
	for _, served := range resources {
		name := strings.TrimSuffix(served.Name+"/"+subresource, "/")
		rules = including(rules, served.Group, name, g.MissingVerbs(served.Group, name, verbs...))
	}
	return rules
}

// including keeps one rule for each resource.
func including(rules []Rule, group, resource string, verbs []string) []Rule {
	for _, verb := range verbs {
		i := slices.IndexFunc(rules, func(r Rule) bool { return r.Groups[0] == group && r.Resources[0] == resource })
		if i < 0 {
			i, rules = len(rules), append(rules, Rule{Groups: []string{group}, Resources: []string{resource}})
		}
		if !slices.Contains(rules[i].Verbs, verb) {
			rules[i].Verbs = append(rules[i].Verbs, verb)
		}
	}
	return rules
}
