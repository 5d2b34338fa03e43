package offline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

var (
	apiVersionSyntax = regexp.MustCompile(`^([a-z0-9.-]+/)?[a-z]([a-z0-9-]*[a-z0-9])?$`)
	kindSyntax       = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?$`)
	// Kubernetes' own kinds are all in CamelCase.
	ownKindSyntax = regexp.MustCompile(`^[A-Z]+[a-z]`)
)

// checkType warns of a resource whose apiVersion or kind no cluster has. It
// would escape the rules that are meant for it, and seem to pass.
func checkType(resource *Resource) (found engine.Diagnostics) {
	warn := func(field, value, suggestion string) {
		problem := resource.Doc.Errorf("/"+field, "no cluster has the %s %q, so a rule that names the right one does not match", field, value)
		problem.Suggestion, problem.Warning = suggestion, true
		found = append(found, problem)
	}
	id := resource.ID
	if !apiVersionSyntax.MatchString(id.APIVersion) {
		warn("apiVersion", id.APIVersion, "write VERSION or GROUP/VERSION in lower-case ASCII, as in apps/v1")
	}
	// A custom resource's group has a dot.
	if own := !strings.Contains(id.Group(), "."); !kindSyntax.MatchString(id.Kind) || own && !ownKindSyntax.MatchString(id.Kind) {
		warn("kind", id.Kind, "write it in CamelCase ASCII, without spaces or punctuation, as in ConfigMap")
	}
	return found
}

// CheckValuesAgainst warns of values for a policy that is not among policies.
func (l *Loader) CheckValuesAgainst(values Values, policies []*Policy) {
	var names []string
	for _, policy := range policies {
		names = append(names, policy.ID.Name, policy.ID.String())
	}
	for i, entry := range values.Policies {
		if !slices.Contains(names, entry.Name) && values.file != (engine.Document{}) {
			problem := values.file.Errorf(decode.Item("/policies", i)+"/name", "no policy is named %q, so its values are not used", entry.Name)
			problem.Suggestion = engine.Suggest(entry.Name, names)
			l.Warn(problem)
		}
	}
}

// WithSuggestion adds to a message the known word that a mistyped one may stand for.
func WithSuggestion(message, word string, known []string) string {
	if suggestion := engine.Suggest(word, known); suggestion != "" {
		return message + " (" + suggestion + ")"
	}
	return message
}
