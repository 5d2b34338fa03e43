package jmespath

import (
	"errors"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/plainyaml"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

var errNotYAML = errors.New("the text is not YAML that JSON can hold")

// parseYAML does not use package source, which reads a text as a file: that refuses
// a second document, drops directives, and has fewer kinds of line break than Kyverno.
func parseYAML(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	text := args[0].Str()
	if !m.chargeYAML(yamlStartBytes + len(text)) {
		return m.exceeded()
	}
	if plain, ok := plainyaml.Read(text); ok {
		return plain.OrNull(), nil
	}
	parsed, err := m.firstDocument(text)
	switch {
	case m.Meter.Err() != nil:
		return m.exceeded()
	case err == nil:
		return parsed, nil
	case strings.HasPrefix(err.Error(), "yaml: line "):
		return c.fail("%w", err)
	}
	// The library's other errors quote the text, which may come from a Secret.
	return c.fail("%w", errNotYAML)
}

// firstDocument ignores all that follows the first root value.
func (m *Machine) firstDocument(text string) (value.Value, error) {
	mayHaveAliases := strings.Contains(text, "&") && strings.Contains(text, "*")
	if mayHaveAliases {
		var root yamlv3.Node
		if err := yamlv3.Unmarshal([]byte(text), &root); err != nil {
			return value.Value{}, err
		}
		if !m.chargeAliases(&root, false, 0) {
			return value.Value{}, errNotYAML
		}
	}
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return value.Value{}, err
	}
	return value.Parse(converted)
}

// chargeAliases charges for each node that an alias repeats, as if it were written out.
// The limit of depth ends an alias that contains itself.
func (m *Machine) chargeAliases(n *yamlv3.Node, repeated bool, depth int) bool {
	const punctuation = 4
	switch {
	case depth > value.MaxDepth:
		return false
	case n.Alias != nil:
		return m.chargeAliases(n.Alias, true, depth+1)
	case repeated && !m.chargeYAML(punctuation+len(n.Value)):
		return false
	}
	for _, child := range n.Content {
		if !m.chargeAliases(child, repeated, depth+1) {
			return false
		}
	}
	return true
}

// yamlStartBytes is the text that costs as much as starting the parser.
const yamlStartBytes = 32

// chargeYAML charges for parsing so many bytes.
func (m *Machine) chargeYAML(length int) bool {
	const stepsPerByte, heapPerByte = 32, 24
	return m.reserve(int64(length)*heapPerByte) && m.spend(int64(length)*stepsPerByte)
}

// ParseYAML reads a text that is one value and no more, and charges the machine for it.
func ParseYAML(m *Machine, text string) (value.Value, error) {
	if !m.chargeYAML(yamlStartBytes + len(text)) {
		return m.exceeded()
	}
	parsed, err := source.ParseValue(text)
	if err != nil {
		return value.Value{}, err
	}
	// The result is on the heap, where the Meter sees it only as steps, and
	// aliases may have made it far larger than the text.
	if !m.Meter.Spend(value.Weight(parsed, budget.MaxRuleBytes)) {
		return m.exceeded()
	}
	return parsed.OrNull(), nil
}
