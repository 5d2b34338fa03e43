// Package apipath reads the paths of the API server.
package apipath

import "strings"

// Path is what a path names. Without a Name it is a list.
type Path struct{ APIVersion, Namespace, Resource, Name string }

// Parse is false for a path that is neither a list, an object nor its status.
func Parse(path string) (p Path, ok bool) {
	steps := strings.Split(strings.Trim(path, "/"), "/")
	prefix := map[string]int{"api": 2, "apis": 3}[steps[0]]
	if prefix == 0 || len(steps) <= prefix {
		return p, false
	}
	p.APIVersion, steps = strings.Join(steps[1:prefix], "/"), steps[prefix:]
	if len(steps) > 2 && steps[0] == "namespaces" {
		p.Namespace, steps = steps[1], steps[2:]
	}
	if p.Resource = steps[0]; len(steps) > 1 {
		p.Name = steps[1]
	}
	return p, len(steps) <= 2 || len(steps) == 3 && steps[2] == "status"
}
