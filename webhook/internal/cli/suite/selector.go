package suite

import (
	"fmt"
	"regexp"
	"strings"
)

// Selector chooses among the checks. The zero Selector chooses all.
type Selector struct {
	policy, rule, resource *regexp.Regexp
}

// ParseSelector reads "policy=P,rule=R,resource=N". Each part is optional, and
// its value may have the wildcards * and ?.
func ParseSelector(text string) (Selector, error) {
	var s Selector
	if text == "" {
		return s, nil
	}
	parts := map[string]**regexp.Regexp{"policy": &s.policy, "rule": &s.rule, "resource": &s.resource}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for part := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		key, value, ok := strings.Cut(part, "=")
		key = strings.TrimSpace(key)
		target := parts[key]
		if !ok || target == nil {
			return s, fmt.Errorf("%q is not one of policy=NAME, rule=NAME and resource=NAME, each at most once", part)
		}
		delete(parts, key)
		if strings.TrimSpace(value) == "*" {
			continue
		}
		var err error
		if *target, err = regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(strings.TrimSpace(value))) + "$"); err != nil {
			return s, fmt.Errorf("%q: %w", part, err)
		}
	}
	return s, nil
}

// narrows reports whether the selector is anything but its default, all wildcards.
func (s Selector) narrows() bool { return s != Selector{} }

func (s Selector) choosesRow(r row) bool {
	return chooses(s.policy, r.Policy) && (r.Rule == "" || chooses(s.rule, r.Rule))
}

func (s Selector) choosesResource(written string) bool {
	_, name := splitName(written)
	return chooses(s.resource, written) || chooses(s.resource, name)
}

func chooses(pattern *regexp.Regexp, name string) bool {
	return pattern == nil || pattern.MatchString(name)
}

// splitName splits "name" or "namespace/name".
func splitName(written string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(written, "/"); ok {
		return namespace, name
	}
	return "", written
}
