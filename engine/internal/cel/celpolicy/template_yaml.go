package celpolicy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Unlike a file, a template is YAML 1.2, as in Kyverno: yes and on are strings.

// parseTemplates returns the documents of a template's text, or reports what is wrong with it.
func parseTemplates(n cursor.Node) (documents []value.Value) {
	if !n.Spend(parsingSize(n.Value.Str())) {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(n.Value.Str()))
	for {
		var root yaml.Node
		var document value.Value
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			document, err = (&converter{at: n}).convert(root.Content[0], 0)
		}
		if err != nil {
			if !n.Report().IsTooLarge() {
				n.ValueErrorf("the YAML of the template is not valid: %s", strings.TrimPrefix(err.Error(), "yaml: "))
			}
			return nil
		}
		if !document.IsNil() {
			documents = append(documents, value.Detach(document))
		}
	}
	if documents == nil {
		n.ValueErrorf("the template has no document")
	}
	return documents
}

// parsingSize bounds the memory of a text's nodes. Each but the first needs one of YAML's indicators.
func parsingSize(text string) int {
	const nodeBytes = 256
	size := len(text)
	for _, indicator := range ",[{-:?" {
		size += nodeBytes * strings.Count(text, string(indicator))
	}
	return size
}

// converter makes values of nodes. It charges the policy for each, which bounds what aliases repeat.
type converter struct {
	at    cursor.Node
	arena value.Arena
}

func (c *converter) convert(n *yaml.Node, depth int) (value.Value, error) {
	if depth > value.MaxDepth || !c.at.Keep(cursor.SizeOf(value.OfString(n.Value))) {
		return value.Value{}, fmt.Errorf("line %d: it is nested too deeply", n.Line)
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.convert(n.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(n, depth)
	case yaml.SequenceNode:
		items := make([]value.Value, len(n.Content))
		var err error
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = c.convert(n.Content[i], depth+1)
		}
		return value.OfItems(items), err
	default:
		var scalar any
		decodeErr := n.Decode(&scalar)
		text, encodeErr := json.Marshal(scalar)
		if decodeErr != nil || encodeErr != nil {
			return value.Value{}, fmt.Errorf("line %d: JSON has no value such as %.40q", n.Line, n.Value)
		}
		return c.arena.Parse(text)
	}
}

// mapping lets a map's own keys win over those that "<<" merges into it, and an earlier merged map over a later one.
func (c *converter) mapping(n *yaml.Node, depth int) (value.Value, error) {
	var own []value.Member
	var merged []value.Value
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode || !c.at.Keep(len(key.Value)) {
			return value.Value{}, fmt.Errorf("line %d: a key must be a string", key.Line)
		}
		member, err := c.convert(n.Content[i+1], depth+1)
		switch {
		case err != nil:
			return member, err
		case key.Tag != "!!merge":
			own = append(own, value.Member{Key: key.Value, Value: member})
		case member.Kind() == value.Array:
			merged = append(merged, member.Items()...)
		default:
			merged = append(merged, member)
		}
	}
	object := c.arena.NewObject()
	for _, source := range slices.Backward(merged) {
		for _, member := range source.Members() {
			object.Add(member.Key, member.Value)
		}
	}
	for _, member := range own {
		object.Add(member.Key, member.Value)
	}
	return object.Done(), nil
}
