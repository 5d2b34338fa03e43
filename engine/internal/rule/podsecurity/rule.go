// Package podsecurity checks a Pod against the Pod Security Standards.
//
// The checks, their versions and their ids are those of Kubernetes' own
// admission plugin. Exclusions and messages are Kyverno's.
package podsecurity

import (
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

type level uint8

const (
	privileged level = iota
	baseline
	restricted
)

var levels = map[string]level{"privileged": privileged, "baseline": baseline, "restricted": restricted}

// version is the N of v1.N.
type version int

// latest is the newest version that Kyverno 1.19 knows. Later ones only relax
// the checks, so a policy gets them only by naming them.
const latest version = 34

// Rule is a compiled validate.podSecurity.
type Rule struct {
	level      level
	version    version
	standard   string // level:version, as the policy writes them
	exclusions []Exclusion
}

// Compile compiles a podSecurity object. Problems go to n.
func Compile(n cursor.Node) *Rule {
	rule := &Rule{level: restricted, version: latest}
	if !n.Allow("level", "version", "exclude") {
		return rule
	}
	levelName := n.Field("level").OneOf("privileged", "baseline", "restricted")
	switch written := n.Field("level"); {
	case levelName != "":
		rule.level = levels[levelName]
	case n.Value.Len() == 0:
		written.Required()
	case !written.IsSet(), written.Value.Kind() == value.String && written.Value.Str() == "":
		n.Warnf(`%s has no "level", so it enforces restricted`, n.Name())
	}
	versionName := n.Field("version").String()
	var ok bool
	if rule.version, ok = parseVersion(versionName); !ok {
		n.Field("version").ValueErrorf("%q is not a version of the Pod Security Standards", versionName).
			Suggest("write latest, or a Kubernetes minor version such as v1.32")
	}
	rule.standard = levelName + ":" + versionName
	rule.exclusions = compileExclusions(n.Field("exclude"), rule.level)
	return rule
}

func parseVersion(name string) (v version, ok bool) {
	if name == "" || name == "latest" {
		return latest, true
	}
	minor, err := strconv.Atoi(strings.TrimPrefix(name, "v1."))
	return version(minor), err == nil && minor >= 0 && name == "v1."+strconv.Itoa(minor)
}
