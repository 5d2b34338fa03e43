package podsecurity

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Exclusion excuses findings of one control.
type Exclusion struct {
	control string
	images  []string // none means the Pod's own fields
	field   string   // "" means every field
	values  []string
}

// reach says where a control's fields are.
type reach uint8

const (
	inPod reach = 1 << iota
	inContainers
)

// controls has the lowest level and the reach of each controlName.
var controls = map[string]struct {
	level level
	reach reach
}{
	"AppArmor":                 {baseline, inPod | inContainers},
	"Capabilities":             {baseline, inContainers},
	"Host Namespaces":          {baseline, inPod},
	"Host Ports":               {baseline, inContainers},
	"HostPath Volumes":         {baseline, inPod},
	"HostProcess":              {baseline, inPod | inContainers},
	"Privileged Containers":    {baseline, inContainers},
	"/proc Mount Type":         {baseline, inContainers},
	"Seccomp":                  {baseline, inPod | inContainers},
	"SELinux":                  {baseline, inPod | inContainers},
	"Sysctls":                  {baseline, inPod},
	"Privilege Escalation":     {restricted, inContainers},
	"Running as Non-root":      {restricted, inPod | inContainers},
	"Running as Non-root user": {restricted, inPod | inContainers},
	"Volume Types":             {restricted, inPod},
}

// CompileExclusions compiles a PolicyException's spec.podSecurity. Problems go to n.
func CompileExclusions(n cursor.Node) []Exclusion { return compileExclusions(n, restricted) }

func compileExclusions(n cursor.Node, at level) []Exclusion {
	var exclusions []Exclusion
	for _, item := range n.Items() {
		if item.Required().Allow("controlName", "images", "restrictedField", "values") {
			exclusions = append(exclusions, compileExclusion(item, at))
		}
	}
	return slices.Clip(exclusions)
}

func compileExclusion(n cursor.Node, at level) Exclusion {
	name, images, field, values := n.Field("controlName"), n.Field("images"), n.Field("restrictedField"), n.Field("values")
	e := Exclusion{
		control: name.Required().OneOf(slices.Sorted(maps.Keys(controls))...),
		images:  images.Strings(), field: field.String(), values: values.Strings(),
	}
	switch control := controls[e.control]; {
	case at == baseline && control.level == restricted:
		name.ValueErrorf("%q is not a control of the baseline level", e.control).
			Suggest("remove the exclusion, or set level to restricted")
	case control.reach == inContainers && len(e.images) == 0:
		name.ValueErrorf(`%q is a control on containers, so its exclusion needs "images"`, e.control).
			Suggest(`write images: ["*"] for every container`)
	case control.reach == inPod && len(e.images) > 0:
		images.Errorf(`%q is a control on the whole Pod, so its exclusion cannot have "images"`, e.control)
	}
	switch {
	case e.field != "" && len(e.values) == 0:
		field.Errorf(`"restrictedField" needs "values"`).Suggest(`write values: ["*"] for every value`)
	case e.field == "" && len(e.values) > 0:
		values.Errorf(`"values" needs "restrictedField"`)
	case strings.ContainsAny(e.field, "0123456789"):
		field.Warnf("%q matches no field, so it excludes nothing", e.field).Suggest("write * in place of each number")
	}
	return e
}
