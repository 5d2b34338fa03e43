package source

import (
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// node says where a value is written. An alias is the node of its anchor.
type node struct {
	start    int
	members  []member // in order, so that the last of a key counts
	items    []*node
	hasAlias bool

	text               string // a scalar's content
	textStart, textEnd int    // bounds on where it is written
}

type member struct {
	key    string
	start  int
	value  *node
	merged bool // it comes from a "<<" key
}

// outline parses the section for positions, once.
func (s *section) outline() *node {
	s.outlined.Do(func() {
		if s.isJSON {
			s.root = outlineJSON(s)
		} else if root, err := parseNodes(s.text()); err == nil {
			o := outliner{locator: newLocator(s), anchors: map[*yamlv3.Node]*node{}, last: new(node)}
			s.root = o.node(root)
		} else {
			s.root = &node{start: s.bodyStart()}
		}
	})
	return s.root
}

type outliner struct {
	locator *locator
	anchors map[*yamlv3.Node]*node
	last    *node
}

func (o *outliner) node(y *yamlv3.Node) *node {
	start := o.locator.seek(y.Line, y.Column)
	n := &node{start: start, text: y.Value, textStart: start, textEnd: o.locator.end}
	// The parser gives no ends, but a scalar ends before the next node starts.
	o.last.textEnd, o.last = max(start, o.last.textStart), n
	if y.Anchor != "" {
		o.anchors[y] = n
	}
	switch y.Kind {
	case yamlv3.AliasNode:
		if anchor := o.anchors[y.Alias]; anchor != nil {
			anchor.hasAlias = true
		}
		return o.anchors[y.Alias]
	case yamlv3.SequenceNode:
		for _, item := range y.Content {
			n.items = append(n.items, o.node(item))
		}
	case yamlv3.MappingNode:
		for i := 0; i+1 < len(y.Content); i += 2 {
			o.member(n, y.Content[i], y.Content[i+1])
		}
	default:
		if y.Style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) != 0 {
			n.textStart += strings.IndexByte(o.locator.text[start:o.locator.end], '\n') + 1
		}
	}
	return n
}

func (o *outliner) member(parent *node, key, val *yamlv3.Node) {
	o.node(key)
	start := o.last.start
	v := o.node(val)
	if key.Tag != "!!merge" {
		parent.members = append(parent.members, member{key: keyText(key), start: start, value: v})
		return
	}
	merge := func(from *node) {
		for _, m := range from.members {
			m.merged = true
			parent.members = append(parent.members, m)
		}
	}
	merge(v)
	for i := range v.items {
		merge(v.items[len(v.items)-1-i])
	}
}

// keyText returns the key as the converter spells it: a plain on is "true",
// and 0x10 is "16".
func keyText(key *yamlv3.Node) string {
	if key.Alias != nil {
		key = key.Alias
	}
	text := key.Value
	if key.Style != 0 || text == "" {
		return text
	}
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "true", "false":
	default:
		if _, whole := value.ParseInt(text); whole && text[0] > '0' || !strings.Contains("+-.0123456789", text[:1]) {
			return text
		}
	}
	converted, err := yaml.YAMLToJSON([]byte(text + ":"))
	if object, _ := value.Parse(converted); err == nil && object.Kind() == value.Object && object.Len() == 1 {
		return object.Members()[0].Key
	}
	return text
}

// locator turns the YAML parser's lines and columns into offsets. It only moves
// forward, and it breaks lines where the parser does.
type locator struct {
	text         string
	offset, end  int
	line, column int
}

func newLocator(s *section) *locator {
	return &locator{text: s.file.text, offset: s.start, end: s.end, line: 1, column: 1}
}

func (c *locator) seek(line, column int) int {
	for c.offset < c.end && (c.line < line || c.line == line && c.column < column) {
		r, size := utf8.DecodeRuneInString(c.text[c.offset:])
		c.offset += size
		c.column++
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			c.line, c.column = c.line+1, 1
		}
	}
	return c.offset
}
