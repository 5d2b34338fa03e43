package index

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// path leads to a place where a policy is filed.
type path struct {
	root, end nodeID
	terms     []match.Term
}

func newPath(root nodeID, terms []match.Term) path {
	// A namespace is a root of its own, so that thousands of tenants have no node in common.
	if root == commonRoot && len(terms) > 0 && terms[0].Field == match.Namespace && terms[0].Test == match.Equals {
		root, terms = namespaceRoot(terms[0].Text), terms[1:]
	}
	p := path{root, root, terms}
	for _, term := range terms {
		p.end = probeOf(term).child(p.end, term.Key, term.Text)
	}
	return p
}

// commonRoot is where a path starts that has no other root.
const commonRoot nodeID = 0

func kindRoot(kind admission.KindKey) nodeID { return nodeID(kind >> 32) }

func namespaceRoot(namespace string) nodeID { return nodeID(maphash.String(seed, namespace)) }

// attachedRoot is for the exceptions or the bindings of a policy.
func attachedRoot(id program.ID) nodeID {
	switch id.Group {
	case classicGroup:
		id.Kind = "" // An exception does not name the kind.
	case celGroup:
		id.Kind, id.Namespace = "", "" // An exception may name several kinds, and has no way to name a namespace.
	}
	return nodeID(hashID(id))
}

// rootsOfAttached gives the roots of the policies that an exception or a binding names.
func rootsOfAttached(attached *program.Policy) (roots []nodeID) {
	id := program.ID{Group: attached.ID.Group, Kind: strings.TrimSuffix(attached.ID.Kind, "Binding")}
	for _, from := range attached.Exception.From {
		id.Namespace, id.Name = from.Namespace, from.Policy
		roots = append(roots, attachedRoot(id))
	}
	return roots
}

// Bounds on the steps of one policy's paths. A tenant's is low, since its policies are already apart from all others.
const (
	maxSteps       = 4096
	maxTenantSteps = 16
)

// pathsOf gives the same paths at every call. If they would have too many steps it shortens them, which lets more through.
func pathsOf(policy *program.Policy) []path {
	limit, roots := maxSteps, []nodeID{commonRoot}
	if policy.Exception != nil {
		roots = rootsOfAttached(policy)
	} else if policy.ID.Namespace != "" {
		limit, roots = maxTenantSteps, []nodeID{namespaceRoot(policy.ID.Namespace)}
	}
	clauses, depth := policy.Clauses(), 0
	for i := range clauses {
		clauses[i] = inOrder(clauses[i])
		depth = max(depth, len(clauses[i]))
	}
	for ; depth > 0 && len(roots)*len(clauses) <= maxSteps; depth-- {
		if paths := pathsFrom(roots, clauses, depth); stepsOf(paths) <= limit {
			return paths
		}
	}
	if policy.Exception == nil {
		roots = rootsOfBounds(&policy.Bounds)
	}
	return pathsFrom(roots, match.Clauses{nil}, 0)
}

// inOrder sorts the few terms of a clause, so that policies share the steps that they have in common.
func inOrder(clause []match.Term) []match.Term {
	sorted := make([]match.Term, 0, len(clause))
	for _, term := range clause {
		i := 0
		for i < len(sorted) && isBefore(sorted[i], term) {
			i++
		}
		if i == len(sorted) || sorted[i] != term {
			sorted = slices.Insert(sorted, i, term)
		}
	}
	return sorted
}

func isBefore(a, b match.Term) bool {
	return cmp.Or(int(a.Field)-int(b.Field), strings.Compare(a.Key, b.Key), int(a.Test)-int(b.Test), strings.Compare(a.Text, b.Text)) < 0
}

// pathsFrom gives the distinct paths from each root along the first terms of each clause.
func pathsFrom(roots []nodeID, clauses match.Clauses, depth int) (paths []path) {
	seen := map[nodeID]bool{}
	for _, root := range roots {
		for _, clause := range clauses {
			p := newPath(root, clause[:min(len(clause), depth)])
			if !seen[p.end] {
				paths, seen[p.end] = append(paths, p), true
			}
		}
	}
	return paths
}

// rootsOfBounds files a policy under its namespaces if it has or names any, else under its kinds.
func rootsOfBounds(bounds *program.Bounds) (roots []nodeID) {
	for _, namespace := range bounds.Namespaces {
		roots = append(roots, namespaceRoot(namespace))
	}
	if roots != nil {
		return roots
	}
	for _, kind := range bounds.Kinds {
		roots = append(roots, kindRoot(kind))
	}
	if roots != nil {
		return roots
	}
	return []nodeID{commonRoot}
}

func stepsOf(paths []path) (steps int) {
	for _, p := range paths {
		steps += len(p.terms)
	}
	return steps
}

// Bytes is about how much memory a set keeps for the steps of a policy's paths.
func Bytes(policy *program.Policy) int {
	const stepBytes = 96
	return stepsOf(pathsOf(policy)) * stepBytes
}
