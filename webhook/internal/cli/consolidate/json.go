package consolidate

import (
	"io"

	"github.com/stile-policy/stile/webhook/internal/cli/formats"
)

// WriteJSON is [Plan.Describe] for a program.
func (p *Plan) WriteJSON(out io.Writer, dir, namespace string) error {
	type group struct {
		Name       string     `json:"name"`
		Files      groupFiles `json:"files"`
		Constants  []string   `json:"constants"`
		Checked    Tally      `json:"checked"`
		Idle       []string   `json:"idleRules"`
		CanOverlap bool       `json:"canOverlap"`
		Replaces   []string   `json:"replaces"`
	}
	type kept struct {
		Kind   string `json:"kind"`
		Policy string `json:"policy"`
		Reason string `json:"reason"`
	}
	all := struct {
		Version int     `json:"version"`
		Groups  []group `json:"groups"`
		Kept    []kept  `json:"notMerged"`
		Steps   []step  `json:"steps"`
	}{1, []group{}, []kept{}, append([]step{}, p.steps(dir, namespace)...)}
	for _, g := range p.Groups {
		shown := group{g.Name, g.filesIn(dir), append([]string{}, g.Constants...), g.Checked, append([]string{}, g.Idle...), g.CanOverlap, nil}
		for _, id := range g.Replaces {
			shown.Replaces = append(shown.Replaces, id.String())
		}
		all.Groups = append(all.Groups, shown)
	}
	for _, k := range p.Kept {
		all.Kept = append(all.Kept, kept{k.Policy.Kind, k.Policy.String(), k.Reason})
	}
	return formats.WriteJSON(out, all)
}
