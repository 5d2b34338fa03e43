// Package kindmatch finds the resources that a policy's kinds stand for.
package kindmatch

import (
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Resources returns those that can be listed, each once, in the most preferred version that a trigger names.
func Resources(triggers []engine.Trigger, catalog *kube.Catalog) (found []kube.Served) {
	for _, served := range catalog.Served {
		isFound := func(other kube.Served) bool { return other.Group == served.Group && other.Name == served.Name }
		isNamed := func(t engine.Trigger) bool { return Names(t, &served) && Glob(t.Subresource, "") }
		if slices.ContainsFunc(triggers, isNamed) && slices.Contains(served.Verbs, "list") && !slices.ContainsFunc(found, isFound) {
			found = append(found, served)
		}
	}
	return found
}

// Scanned is [Resources] without what only a wildcard names, and without what
// would never settle: reports, and the Events that they give rise to.
func Scanned(triggers []engine.Trigger, catalog *kube.Catalog) []kube.Served {
	return slices.DeleteFunc(Resources(slices.DeleteFunc(slices.Clone(triggers), IsWildcard), catalog), func(s kube.Served) bool { return !IsReported(s.Group, s.Kind) })
}

// Watched returns the triggers of a job that a watch shows.
func Watched(job engine.Job) []engine.Trigger {
	return slices.DeleteFunc(slices.Clone(job.Triggers), func(t engine.Trigger) bool {
		return job.OnlyExisting || t.Operation == engine.Connect || slices.Contains(job.Requests, t)
	})
}

// IsReported tells the kinds that can have a report.
func IsReported(group, kind string) bool { return !IsReportGroup(group) && kind != "Event" }

// IsReportGroup reports whether an API group is one of policy reports.
func IsReportGroup(group string) bool { return group == "wgpolicyk8s.io" || group == "openreports.io" }

// Names reports whether a trigger is about the resource, or about one of its subresources.
func Names(t engine.Trigger, served *kube.Served) bool {
	return (Glob(t.Kind, served.Kind) || Glob(t.Resource, served.Name)) && Glob(t.Group, served.Group) && Glob(t.Version, served.Version)
}

// IsWildcard reports whether a trigger can name more than one kind.
func IsWildcard(t engine.Trigger) bool { return strings.ContainsAny(t.Kind+t.Resource, "*?") }

// Glob matches text against one part of a trigger.
func Glob(pattern, text string) bool {
	matched, _ := path.Match(pattern, text) // A malformed pattern names no kind.
	return matched
}
