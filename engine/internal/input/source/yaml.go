package source

import (
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/plainyaml"
)

const noBreakSpace = "\u00a0"

// readYAML returns the section's value, unless it is null or broken.
func (r *result) readYAML(s *section) []*Document {
	v, setsKeyTwice, fault := s.decodeYAML()
	if fault != nil {
		r.found = append(r.found, *fault)
		return nil
	}
	if setsKeyTwice || strings.Contains(s.text(), noBreakSpace) {
		r.warnAboutKeys(s)
	}
	if v.IsNil() {
		return nil
	}
	return []*Document{{Value: v, section: s}}
}

// decodeYAML leaves to the library only what the plain reader declines.
func (s *section) decodeYAML() (v value.Value, setsKeyTwice bool, fault *diag.Diagnostic) {
	if countIndicators(s.text()) > maxIndicators {
		return v, false, new(s.refusal(fmt.Sprintf("the document has more than %d values", value.MaxValues), splitIt))
	}
	if plain, ok := plainyaml.Read(s.text()); ok {
		return plain, false, nil
	}
	if fault := s.checkBeforeConverting(); fault != nil {
		return v, false, fault
	}
	text := []byte(s.text())
	converted, err := yaml.YAMLToJSONStrict(text)
	_, setsKeyTwice = errors.AsType[*yamlv2.TypeError](err)
	if setsKeyTwice {
		converted, err = yaml.YAMLToJSON(text)
	}
	if err != nil {
		return v, false, new(s.explain(err))
	}
	v, err = value.Parse(converted)
	if limit, failed := errors.AsType[*value.SyntaxError](err); failed {
		fault = new(s.refusal("the document has "+limit.Reason, ""))
	}
	return v, setsKeyTwice, fault
}

func (s *section) refusal(message, suggestion string) diag.Diagnostic {
	return s.file.at(s.bodyStart(), diag.Diagnostic{Message: message, Suggestion: suggestion})
}

// checkBeforeConverting refuses what the converter would spend too much on, or would read
// only in part. The usual document passes without being parsed.
func (s *section) checkBeforeConverting() *diag.Diagnostic {
	text := s.text()
	aliased := hasNamed(text, "&") && hasNamed(text, "*")
	if aliased || s.mayEndEarly() {
		if err := checkSyntax(text); err != nil {
			return new(s.explain(err))
		}
	}
	if !aliased {
		return nil
	}
	root, err := parseNodes(text)
	if err != nil {
		return new(s.explain(err))
	}
	e := expansion{left: s.file.aliasBytes * int64(len(text)) / s.file.sharedBy, weights: map[*yamlv3.Node]int64{}}
	e.weigh(root)
	if e.culprit == nil {
		return nil
	}
	return new(s.file.at(newLocator(s).seek(e.culprit.Line, e.culprit.Column), diag.Diagnostic{
		Message:    fmt.Sprintf("aliases expand too far: they may add %d MiB to a file, and none may contain itself", s.file.aliasBytes>>20),
		Suggestion: "repeat less, or put the document in a file of its own",
	}))
}

// countIndicators bounds the number of entries in text from above.
func countIndicators(text string) int {
	if len(text) <= maxIndicators {
		return len(text)
	}
	n := 0
	for i := range len(text) - 1 {
		switch text[i] {
		case ',', '[', '{':
			n++
		case '-', ':', '?':
			if next := text[i+1]; isSpace(next) || next == 0xC2 || next == 0xE2 { // These start the wide line breaks.
				n++
			}
		}
	}
	return n
}

// hasNamed reports whether sigil is somewhere followed by what could be an anchor's name.
func hasNamed(text, sigil string) bool {
	for {
		_, text, _ = strings.Cut(text, sigil)
		if text == "" {
			return false
		}
		if isNameByte(text[0]) || text[0] == '-' {
			return true
		}
	}
}

func isNameByte(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' <= 9 || c == '_' }

// mayEndEarly is false for a block mapping at the left margin, which runs to
// the end of its section. After any other root the converter ignores the rest.
func (s *section) mayEndEarly() bool {
	text, body := s.text(), s.body()
	key := 0
	for key < len(body) && isNameByte(body[key]) {
		key++
	}
	atMargin := len(body) == len(text) || text[len(text)-len(body)-1] == '\n'
	return !atMargin || key == 0 || !hasMarker(body[key:], ":") || strings.Contains(text, "\n%") ||
		strings.Contains(text, "\u0085") || strings.Contains(text, "\u2028") || strings.Contains(text, "\u2029")
}

// unread lets a decoder parse a document without building its value.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }

func checkSyntax(text string) error {
	documents := yamlv2.NewDecoder(strings.NewReader(text))
	for range 2 {
		if err := documents.Decode(new(unread)); errors.Is(err, io.EOF) {
			return nil
		} else if _, mistyped := errors.AsType[*yamlv2.TypeError](err); err != nil && !mistyped {
			return err
		}
	}
	return errors.New("a document marker follows a Unicode line separator")
}

func parseNodes(text string) (*yamlv3.Node, error) {
	var document yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return &document, err
	}
	return document.Content[0], nil
}

// expansion measures what aliases add to a document, without expanding them.
type expansion struct {
	left    int64
	weights map[*yamlv3.Node]int64 // of the anchors that are complete
	culprit *yamlv3.Node
}

func (e *expansion) weigh(n *yamlv3.Node) int64 {
	const perNode = 16
	if n.Kind == yamlv3.AliasNode {
		weight, complete := e.weights[n.Alias]
		e.left -= weight
		if !complete || e.left < 0 {
			e.culprit = n
		}
		return weight
	}
	weight := int64(perNode + len(n.Value))
	for _, child := range n.Content {
		weight += e.weigh(child)
		if e.culprit != nil {
			break
		}
	}
	if n.Anchor != "" {
		e.weights[n] = weight
	}
	return weight
}

// findNode returns the first node that is wanted. It does not follow aliases.
func findNode(n *yamlv3.Node, isKey bool, wanted func(n *yamlv3.Node, isKey bool) bool) *yamlv3.Node {
	if wanted(n, isKey) {
		return n
	}
	for i, child := range n.Content {
		if found := findNode(child, n.Kind == yamlv3.MappingNode && i%2 == 0, wanted); found != nil {
			return found
		}
	}
	return nil
}

// PlainScalars returns the scalars of a YAML text that are not quoted, tagged
// !!str or blocks, keys included, in order. It returns none if the text is broken.
func PlainScalars(text string) []string {
	if len(text) > MaxFileBytes || countIndicators(text) > maxIndicators {
		return nil
	}
	root, err := parseNodes(text)
	if err != nil {
		return nil
	}
	var scalars []string
	findNode(root, false, func(n *yamlv3.Node, _ bool) bool {
		isTaggedText := n.Style&yamlv3.TaggedStyle != 0 && n.ShortTag() == "!!str"
		if n.Kind == yamlv3.ScalarNode && n.Style&^yamlv3.TaggedStyle == 0 && n.Value != "" && !isTaggedText {
			scalars = append(scalars, n.Value)
		}
		return false
	})
	return scalars
}
