package index

import (
	"hash/maphash"
	"slices"

	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// nodeID is a hash of the path to a node. The trie is one flat table of these, so a node
// holds no pointer to its children, and changing one of many copies nothing of the others.
type nodeID uint64

type node struct {
	bucket   bucket
	branches *branches // nil at the end of a path
}

func (n node) isEmpty() bool { return len(n.bucket) == 0 && n.branches == nil }

// bucket lists policies in the order that they run.
type bucket []entry

// entry repeats what rules a policy out, so that a scan stays within the bucket's memory.
type entry struct {
	policy *program.Policy
	traits traits
}

// find gives the place that a policy has in the bucket, or would have.
func (b bucket) find(policy *program.Policy) (i int, found bool) {
	return slices.BinarySearchFunc(b, policy, func(e entry, p *program.Policy) int { return runOrder(e.policy, p) })
}

// branches say how to find a node's children.
type branches struct {
	probes []countedProbe
	// byNamespaceLabel has every policy whose next step is a label of the namespace.
	// They are all candidates for as long as those labels are unknown.
	byNamespaceLabel *tree
}

// probe is a term without its texts. Thousands of steps, such as t1-* to t3500-*, have
// a handful of probes, and each probe takes one look-up.
type probe struct {
	field match.Field
	test  match.Test
	// length is that of a prefix or a suffix.
	length uint8
	// keyLength, which may have wrapped round, spares most labels a look-up.
	keyLength uint8
}

type countedProbe struct {
	probe
	paths int32
}

// maxText is how much of a text the index tells apart, so that a long name costs no more than a short one.
const maxText = 255

func probeOf(term match.Term) probe {
	p := probe{field: term.Field, test: term.Test, keyLength: uint8(len(term.Key))}
	if term.Test != match.Equals {
		p.length = uint8(min(len(term.Text), maxText))
	}
	return p
}

// child names the node that a text leads to. The text has at least the probe's length.
func (p probe) child(parent nodeID, key, text string) nodeID {
	switch p.test {
	case match.Equals:
		text = text[:min(len(text), maxText)]
	case match.HasPrefix:
		text = text[:p.length]
	case match.HasSuffix:
		text = text[len(text)-int(p.length):]
	}
	return hashStep(step{parent, p, key[:min(len(key), maxText)], text})
}

type step struct {
	parent    nodeID
	probe     probe
	key, text string
}

func hashStep(s step) nodeID { return nodeID(maphash.Comparable(seed, s)) }
