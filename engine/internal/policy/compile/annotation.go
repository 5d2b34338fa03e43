package compile

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

const (
	controllersAnnotation = "pod-policies.kyverno.io/autogen-controllers"
	// maxCustomControllers bounds what each Pod rule is multiplied by.
	maxCustomControllers = 64
)

// chosenControllers reads the annotation that lists the kinds which get controller rules.
func chosenControllers(annotation cursor.Node) (program.Controllers, *program.CustomControllers) {
	written := annotation.String()
	if !annotation.IsSet() || written == "all" {
		return program.AllControllers, nil
	}
	chosen, others := splitControllers(written)
	if len(others) > maxCustomControllers {
		annotation.Errorf("the annotation can name at most %d custom kinds", maxCustomControllers)
		others = others[:maxCustomControllers]
	}
	var custom program.CustomControllers
	for _, name := range others {
		kind, ok := customKind(annotation, strings.Clone(name))
		if !ok {
			continue
		}
		// Kyverno validates a kind only by its bare name, and mutates none beside one of its own that has the same view.
		if kind.Kind == name {
			custom.Validated = append(custom.Validated, kind)
		}
		if !chosen.Have(program.InTemplate) {
			custom.Mutated = append(custom.Mutated, kind)
		}
	}
	if custom.Validated == nil && custom.Mutated == nil {
		return chosen, nil
	}
	return chosen, &custom
}

// splitControllers tells Kubernetes' own controllers from the annotation's other names.
func splitControllers(written string) (chosen program.Controllers, others []string) {
	known := controllerNames()
	for name := range strings.SplitSeq(written, ",") {
		name = strings.TrimSpace(name)
		if i := slices.Index(known, name); i >= 0 {
			chosen |= 1 << i
		} else if name != "none" && name != "all" && name != "" {
			others = append(others, name)
		}
	}
	return chosen, others
}

// customKind reads one of the annotation's other names, and warns of one that will not do what it seems to.
func customKind(annotation cursor.Node, name string) (match.Kind, bool) {
	const kindBytes = 256
	kind, ok := match.ParseKind(name)
	ok = ok && kind.Kind != "Pod" && kind.Kind != strings.ToLower(kind.Kind) && kind.Subresource == "" && !kind.IsWildcard()
	var problem *cursor.Problem
	closest := diag.Closest(name, append(controllerNames(), "none", "all"))
	switch {
	case !ok:
		problem = annotation.Warnf("%q is not a Pod controller, and gets no rules", name)
	case kind.Kind != name:
		annotation.Warnf("%q has a group or a version, so it is not validated", name).Suggest("write %s", kind.Kind)
	case closest != "":
		problem = annotation.Warnf("%q is taken for a custom kind", name)
	}
	if problem != nil && closest != "" {
		problem.Suggest("did you mean %q?", closest)
	}
	return kind, ok && annotation.Keep(kindBytes+len(name))
}

func controllerNames() []string {
	names := make([]string, len(program.ControllerKinds))
	for i, kind := range program.ControllerKinds {
		names[i] = kind.Kind
	}
	return names
}
