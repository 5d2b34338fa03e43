package migrate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

var deployments = kube.Resource{Group: "apps", Version: "v1", Name: "deployments"}

type deployment struct {
	Metadata kube.Meta
	Spec     struct {
		Template struct {
			Spec struct {
				ServiceAccountName string
				Containers         []container
				Volumes            []struct {
					Projected struct {
						Sources []struct{ ServiceAccountToken struct{ Audience string } }
					}
				}
			}
		}
	}
}

type container struct {
	Image         string
	Command, Args []string
	Env           []variable
	EnvFrom       []any
}

type variable struct {
	Name, Value string
	ValueFrom   any
}

// workload is a Deployment, and the container in it that is an engine.
type workload struct {
	deployment
	container
	flags flags
}

// workloadOf is nil if the Deployment has no such container.
func workloadOf(d deployment, isEngine func(container) bool) *workload {
	containers := d.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, isEngine)
	if i < 0 {
		return nil
	}
	w := &workload{deployment: d, container: containers[i]}
	args := slices.Concat(w.Command, w.Args)
	for _, v := range w.Env {
		for i := range args {
			if v.ValueFrom == nil {
				args[i] = strings.ReplaceAll(args[i], "$("+v.Name+")", v.Value)
			}
		}
	}
	w.flags = parseFlags(args)
	return w
}

func (w *workload) String() string { return "Deployment " + w.Metadata.Key().String() }

func (w *workload) account() kube.Key {
	name := w.Spec.Template.Spec.ServiceAccountName
	if name == "" {
		name = "default"
	}
	return kube.Key{Namespace: w.Metadata.Namespace, Name: name}
}

func (c container) env(name, fallback string) string {
	for _, v := range slices.Backward(c.Env) {
		if v.Name == name && v.Value != "" {
			return v.Value
		}
	}
	return fallback
}

// flags has each flag's values, in the order given.
type flags map[string][]string

// parseFlags takes -name, --name=value and --name value.
func parseFlags(args []string) flags {
	parsed := flags{}
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case hasValue:
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			value = args[i+1]
		default:
			value = "true"
		}
		parsed[name] = append(parsed[name], value)
	}
	return parsed
}

func (f flags) last(name, fallback string) string {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return fallback
}

func (f flags) isOn(name string, fallback bool) bool {
	value, err := strconv.ParseBool(f.last(name, ""))
	if err != nil {
		return fallback
	}
	return value
}

// list joins all the values of one of Stile's flags.
func (f flags) list(name string) []string { return items(strings.Join(f[name], ",")) }

// items splits a list at its commas.
func items(text string) []string {
	list := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) != "" {
			list = append(list, strings.TrimSpace(item))
		}
	}
	return list
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
