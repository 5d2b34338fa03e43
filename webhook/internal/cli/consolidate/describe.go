package consolidate

import (
	"fmt"
	"strings"
)

// Describe words the plan for a person, as it is written to dir.
func (p *Plan) Describe(dir, namespace string) string {
	const mostNamed = 5
	var text strings.Builder
	for _, g := range p.Groups {
		files, checked := g.filesIn(dir), g.Checked
		fmt.Fprintf(&text, "ClusterPolicy %s replaces %d policies, in %s\n", g.Name, len(g.Replaces), files.Policy)
		if g.ConfigMaps != nil {
			fmt.Fprintf(&text, "  Constants: %s, in %s (ConfigMaps: %d)\n", strings.Join(g.Constants, ", "), files.Constants, len(g.ConfigMaps))
		}
		fmt.Fprintf(&text, "  For a new namespace: %s\n", g.forNewTenant())
		fmt.Fprintf(&text, "  Old and new agree on %d requests: %d pass, %d break a rule, %d are mutated\n", checked.Passed+checked.Failed+checked.Mutated, checked.Passed, checked.Failed, checked.Mutated)
		if g.Idle != nil {
			fmt.Fprintf(&text, "  None of them set off these rules, so give resources that do with --resource: %s\n", strings.Join(g.Idle, ", "))
		}
		text.WriteString("\n")
	}
	for kept := p.Kept; len(kept) > 0; {
		var names []string
		reason := kept[0].Reason
		for ; len(kept) > 0 && kept[0].Reason == reason; kept = kept[1:] {
			names = append(names, kept[0].Policy.String())
		}
		if len(names) > mostNamed {
			names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
		}
		fmt.Fprintf(&text, "Not merged, because %s:\n  %s\n\n", reason, strings.Join(names, ", "))
	}
	if p.Groups == nil {
		return text.String() + "Nothing can be merged, and nothing was written.\n"
	}
	text.WriteString("To switch, in this order:\n")
	for i, step := range p.steps(dir, namespace) {
		fmt.Fprintf(&text, "%d. %s\n", i+1, strings.Join(append([]string{step.Do}, step.Commands...), "\n     "))
	}
	return text.String()
}

func (g *Group) forNewTenant() string {
	switch {
	case g.ConfigMaps == nil:
		return "add it to the namespaces of each rule"
	case len(g.Scope) == 0:
		return "give it an entry"
	case len(g.Scope) == 1:
		return "name it like " + g.Scope[0] + ", and give it an entry"
	}
	return "give it an entry, and add it to the namespaces of each rule"
}
