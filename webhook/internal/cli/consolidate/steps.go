package consolidate

import (
	"regexp"
	"strings"
)

// step is one step of the switch.
type step struct {
	Do       string   `json:"do"`
	Commands []string `json:"commands,omitempty"`
}

// steps gives the order in which no request goes unchecked.
func (p *Plan) steps(dir, namespace string) (steps []step) {
	constants := step{Do: "Create the constants. Only administrators may be able to write ConfigMaps in " + namespace + "."}
	policies := step{Do: "Create the new policy, and wait until it is ready. Until the last step, both the old and the new run, with the same outcome."}
	old := step{Do: "Delete the old policies, one at a time. To go back, create them again before you delete the new one."}
	for _, g := range p.Groups {
		files := g.filesIn(dir)
		if files.Constants != "" {
			constants.Commands = append(constants.Commands, "kubectl apply --filename "+shellWord(files.Constants))
		}
		policies.Commands = append(policies.Commands, "kubectl apply --filename "+shellWord(files.Policy), "kubectl wait --for condition=Ready "+shellWord("clusterpolicy/"+g.Name))
		old.Commands = append(old.Commands, "xargs -L 1 kubectl delete --ignore-not-found < "+shellWord(files.Replaces))
		if !g.CanOverlap {
			policies.Do = "Create the new policy, and wait until it is ready. Until the last step, both the old and the new run, " +
				"and a mutation that is not idempotent applies twice: hold back the tenants' writes meanwhile."
		}
	}
	if constants.Commands != nil {
		steps = append(steps, constants)
	}
	if p.Groups != nil {
		steps = append(steps, policies, step{Do: "Change whatever creates the old policies, so that it adds a new tenant to the new one."}, old)
	}
	return steps
}

var plainWord = regexp.MustCompile(`^[\w./][-\w./]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
