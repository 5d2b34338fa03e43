package index

import (
	"cmp"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// visit is a node that the subject has reached.
type visit struct {
	id   nodeID
	node node
}

// walk follows every step that the subject satisfies, and makes a source of each bucket that it reaches.
func (c *Cursor) walk() {
	c.sources, c.queue = c.sources[:0], c.queue[:0]
	c.isStale, c.followsMetadata, c.awaitsLabels = false, false, false
	for _, root := range c.roots[:c.nRoots] {
		c.reach(root)
	}
	for i := 0; i < len(c.queue); i++ {
		v := c.queue[i]
		c.sources.add(source{rest: v.node.bucket, wanted: c.wanted}, c.last)
		if v.node.branches != nil {
			c.branch(v.id, v.node.branches)
		}
	}
}

func (c *Cursor) reach(id nodeID) {
	if n := c.set.node(id); !n.isEmpty() {
		c.queue = append(c.queue, visit{id, n})
	}
}

// branch queues the children that the subject reaches.
func (c *Cursor) branch(id nodeID, b *branches) {
	if !c.followsMetadata {
		c.followsMetadata, c.metadata = true, c.subject.Object.Get("metadata")
	}
	request, first := c.subject.Request, len(c.queue)
	labels, namespaceLabels := c.metadata.Get("labels").Members(), c.namespaceLabels.Members()
	if request.IsNamespace() {
		namespaceLabels = labels
	} else if b.byNamespaceLabel != nil && !c.namespaceLabels.Exists() {
		c.offerAll(b.byNamespaceLabel)
	}
	for _, counted := range b.probes {
		switch p := counted.probe; p.field {
		case match.Label:
			c.tryLabels(id, p, labels)
		case match.NewOrOldLabel:
			c.tryLabels(id, p, labels)
			c.tryLabels(id, p, request.OldObject.At("metadata", "labels").Members())
		case match.NamespaceLabel:
			c.tryLabels(id, p, namespaceLabels)
		default:
			c.try(id, p, "", c.subject.TextOf(p.field))
		}
	}
	// The old and the new object may lead to one child. Each step would then double the work.
	if children := c.queue[first:]; len(children) > 1 {
		slices.SortFunc(children, func(a, b visit) int { return cmp.Compare(a.id, b.id) })
		children = slices.CompactFunc(children, func(a, b visit) bool { return a.id == b.id })
		c.queue = c.queue[:first+len(children)]
	}
}

// offerAll makes a source of policies that select by the labels of a namespace, when there are none to go by.
func (c *Cursor) offerAll(policies *tree) {
	wanted := c.wanted
	if c.subject.Request.Namespace == "" {
		// A cluster-scoped object passes any namespaceSelector in CEL. To kyverno.io it has no such labels.
		wanted.slots &^= slotsOf(classicGroup, 0)
	} else {
		c.awaitsLabels = true
	}
	c.sources.add(source{tree: policies, wanted: wanted}, c.last)
}

func (c *Cursor) tryLabels(parent nodeID, p probe, labels []value.Member) {
	for i := range labels {
		if label := &labels[i]; uint8(len(label.Key)) == p.keyLength {
			c.try(parent, p, label.Key, label.Value.Str())
		}
	}
}

func (c *Cursor) try(parent nodeID, p probe, key, text string) {
	if len(text) >= int(p.length) {
		c.reach(p.child(parent, key, text))
	}
}
