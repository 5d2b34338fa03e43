package index

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// walk follows every step that the subject satisfies, and makes a source of each bucket that it reaches.
func (c *Cursor) walk() {
	c.sources, c.queue = c.sources[:0], c.queue[:0]
	c.isStale, c.followsMetadata, c.awaitsLabels = false, false, false
	c.queue = append(c.queue, c.roots[:c.nRoots]...)
	// The queue grows as it is read.
	for read := 0; read < len(c.queue); {
		id := c.queue[read]
		read++
		n := c.set.node(id)
		c.sources.add(source{rest: n.bucket, wanted: c.wanted}, c.last)
		if n.branches != nil {
			c.branch(id, n.branches)
		}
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
	children := c.queue[first:]
	slices.Sort(children)
	c.queue = c.queue[:first+len(slices.Compact(children))]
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
	if len(text) < int(p.length) {
		return
	}
	if id := p.child(parent, key, text); !c.set.node(id).isEmpty() {
		c.queue = append(c.queue, id)
	}
}
