package index

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// draft collects changes to a set's nodes, and copies each node once.
type draft struct {
	base    table[nodeID, node]
	changed map[nodeID]*draftNode
}

// draftNode shares its bucket and its branches with the base until it changes them.
type draftNode struct {
	node
	ownsBucket, ownsBranches bool
}

// The changes to a count.
const (
	added   = 1
	removed = -1
)

// file adds a policy at the end of each of its paths, or removes it.
func (d *draft) file(policy *program.Policy, change int) {
	e := entry{policy, traitsOf(policy)}
	for _, p := range pathsOf(policy) {
		id, needsLookup := p.root, false
		for _, term := range p.terms {
			b, next := d.node(id).ownBranches(), probeOf(term)
			b.count(next, change)
			if term.Field == match.NamespaceLabel && !needsLookup {
				needsLookup = true
				b.byNamespaceLabel = b.byNamespaceLabel.with(e, change == added)
			}
			id = next.child(id, term.Key, term.Text)
		}
		d.node(id).file(e, change)
	}
}

func (d *draft) node(id nodeID) *draftNode {
	if d.changed[id] == nil {
		d.changed[id] = &draftNode{node: d.base.get(uint64(id), id)}
	}
	return d.changed[id]
}

func (n *draftNode) file(e entry, change int) {
	if !n.ownsBucket {
		n.bucket, n.ownsBucket = append(make(bucket, 0, len(n.bucket)+max(change, 0)), n.bucket...), true
	}
	i, _ := n.bucket.find(e.policy)
	if change == added {
		n.bucket = slices.Insert(n.bucket, i, e)
	} else {
		n.bucket = slices.Delete(n.bucket, i, i+1)
	}
}

func (n *draftNode) ownBranches() *branches {
	if !n.ownsBranches {
		own := new(branches)
		if n.branches != nil {
			own.probes, own.byNamespaceLabel = slices.Clone(n.branches.probes), n.branches.byNamespaceLabel
		}
		n.branches, n.ownsBranches = own, true
	}
	return n.branches
}

func (b *branches) count(p probe, change int) {
	i := slices.IndexFunc(b.probes, func(known countedProbe) bool { return known.probe == p })
	if i < 0 {
		i, b.probes = len(b.probes), append(b.probes, countedProbe{probe: p})
	}
	b.probes[i].paths += int32(change)
	if b.probes[i].paths == 0 {
		b.probes = slices.Delete(b.probes, i, i+1)
	}
}

// commit gives the base with the changes.
func (d *draft) commit() table[nodeID, node] {
	nodes := d.base
	for id, n := range d.changed {
		if n.branches != nil && len(n.branches.probes) == 0 {
			n.branches = nil
		}
		if n.ownsBucket && cap(n.bucket) > len(n.bucket)+1 {
			n.bucket = slices.Clone(n.bucket) // It has grown by doubling.
		}
		nodes = nodes.with(uint64(id), id, n.node, !n.isEmpty())
	}
	return nodes
}
