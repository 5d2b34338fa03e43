package template

import (
	"errors"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Site is the pattern or patch that a string stands in. {{ @ }} and $(./references)
// are relative to it. The zero Site is none.
type Site struct {
	Root cursor.Node
	// Subject is the variable that Root mirrors, such as "request.object".
	Subject string
}

// CompileText compiles a string. It returns nil, the empty text, for a missing one.
func CompileText(n cursor.Node) *Text {
	if !n.IsSet() {
		return nil
	}
	return compiler{at: n}.text(n.String())
}

// CompileMessage is CompileText for a message, where a bad variable is only a
// warning: it cannot change a verdict.
func CompileMessage(n cursor.Node) *Text {
	if !n.IsSet() {
		return nil
	}
	return compiler{at: n, lenient: true}.text(n.String())
}

// compiler compiles the strings of one node.
type compiler struct {
	at      cursor.Node
	site    Site
	lenient bool
	// isFilter is set for an expression that runs on a given value, and so names no variables.
	isFilter bool
}

func (c compiler) text(written string) *Text {
	return c.segments(c.scan(c.resolveReferences(written)))
}

// scan reports the variables that are nested too deep, which would be taken for text.
func (c compiler) scan(text string) []segment {
	segments, isTooDeep := scan(text)
	if isTooDeep && !c.lenient {
		c.at.ValueErrorf("variables are nested more than %d deep", maxNesting)
	}
	return segments
}

// partBytes is the size of a part.
const partBytes = 48

func (c compiler) segments(segments []segment) *Text {
	if len(segments) > 1 { // The first is in the price of the string.
		c.at.Keep(len(segments) * partBytes)
	}
	parts := make([]part, len(segments))
	for i, segment := range segments {
		if segment.inside == nil {
			parts[i].plain = intern.String(segment.text)
		} else {
			parts[i] = c.variable(segment)
		}
	}
	return &Text{parts}
}

func (c compiler) variable(variable segment) part {
	inside := variable.inside
	if len(inside) > 0 && inside[0].inside == nil {
		// "{{-" asks not to rescan the value, which Stile never does.
		inside[0].text = strings.TrimPrefix(strings.TrimLeft(inside[0].text, " \t\r\n"), "-")
	}
	var source string
	for i, segment := range inside {
		if segment.inside != nil {
			c.noteLeadingUse(source)
			c.noteReads(readsOfBuilt(inside))
			return part{built: c.segments(inside)}
		}
		inside[i].text = strings.ReplaceAll(segment.text, `\{{`, "{{")
		source += inside[i].text
	}
	if source = strings.TrimSpace(source); source == "@" && c.site.Subject != "" {
		source = c.ownPath()
	}
	expression, err := c.expression(source)
	return part{expression: expression, broken: err}
}

var errLeftOut = errors.New("the policy is too large")

func (c compiler) expression(source string) (*jmespath.Expression, error) {
	// Checking first keeps a policy that is already too large from compiling more.
	if !c.at.Spend(len(source)) {
		return nil, errLeftOut
	}
	expression, err := compileWritten(source)
	if err != nil {
		c.at.Keep(2*len(source) + 4*partBytes)
		c.reportSyntax(source, err)
		return nil, &Error{intern.String(source), err}
	}
	c.at.Keep(expression.Size())
	report, reads := c.at.Report(), expression.Reads()
	c.noteReads(reads)
	if c.isFilter {
		return expression, nil
	}
	for _, path := range reads.Paths {
		report.Uses = append(report.Uses, cursor.Use{At: c.at, Path: path})
	}
	return expression, nil
}

// noteLeadingUse records the variable that an expression starts with, when the
// rest of the expression is known only during evaluation.
func (c compiler) noteLeadingUse(start string) {
	start = strings.TrimSpace(start)
	if dot := strings.LastIndexByte(start, '.'); dot > 0 {
		if expression, err := compileWritten(start[:dot]); err == nil {
			if path, ok := expression.PlainPath(); ok {
				c.at.Report().Uses = append(c.at.Report().Uses, cursor.Use{At: c.at, Path: path})
			}
		}
	}
}

func (c compiler) reportSyntax(source string, err error) {
	report := c.at.ValueErrorf
	if c.lenient {
		report = c.at.Warnf
	}
	var syntax *jmespath.SyntaxError
	if !errors.As(err, &syntax) {
		report("invalid expression %q: %v", source, err)
		return
	}
	problem := report("invalid expression %q: %s", source, syntax.Message)
	rest, _, _ := strings.Cut(source[min(syntax.Offset, len(source)):], "\n")
	problem.Near(rest)
	if syntax.Suggestion != "" {
		problem.Suggest("%s", syntax.Suggestion)
	}
}

// ownPath is the expression for {{ @ }}: the place in the subject that
// corresponds to the node's place in the site.
func (c compiler) ownPath() string {
	var path string
	n := c.at
	for range len(n.Path()) - len(c.site.Root.Path()) {
		parent, _ := n.Parent()
		if parent.Value.Kind() == value.Array {
			path = "[" + n.Key() + "]" + path
		} else {
			_, key := cursor.ParseAnchor(n.Key())
			path = "." + value.OfString(key).String() + path
		}
		n = parent
	}
	return c.site.Subject + path
}

// Query is a bare JMESPath expression, which may be built from variables.
type Query struct {
	expression *jmespath.Expression
	built      *Text
}

// CompileQuery compiles an expression over the rule's variables. It returns
// nil for a missing or empty one.
func CompileQuery(n cursor.Node) *Query { return compiler{at: n}.query() }

// CompileFilter is CompileQuery for an expression that runs on a given value.
func CompileFilter(n cursor.Node) *Query { return compiler{at: n, isFilter: true}.query() }

func (c compiler) query() *Query {
	source := strings.TrimSpace(c.at.String())
	switch {
	case source == "":
		return nil
	case HasVariables(source):
		segments, _ := scan(source)
		c.noteReads(readsOfBuilt(segments))
		return &Query{built: compiler{at: c.at}.text(source)}
	}
	expression, _ := c.expression(strings.ReplaceAll(source, `\{{`, "{{")) // An error is in the report.
	return &Query{expression: expression}
}

// Eval evaluates the query on the rule's variables.
func (q *Query) Eval(env *Env) (value.Value, error) {
	expression, err := q.resolve(env)
	if err != nil {
		return value.Value{}, err
	}
	return env.eval(expression, env.Scope)
}

// Search evaluates the query on root. The nil Query gives root.
func (q *Query) Search(env *Env, root value.Value) (value.Value, error) {
	if q == nil {
		return root, nil
	}
	expression, err := q.resolve(env)
	if err != nil {
		return value.Value{}, err
	}
	return expression.Search(&env.Machine, root)
}

// String returns the expression, if it does not depend on variables.
func (q *Query) String() string {
	if q.expression == nil {
		return "(built from variables)"
	}
	return q.expression.String()
}

func (q *Query) resolve(env *Env) (*jmespath.Expression, error) {
	if q.built == nil {
		return q.expression, nil
	}
	source, err := q.built.Eval(env)
	if err != nil {
		return nil, err
	}
	// A list's JSON would parse as an expression, with another meaning.
	if source.Kind() != value.String {
		return nil, errors.New("jmespath value must be a string: leave out the braces to evaluate what is in them")
	}
	return compileBuilt(env, source.Str())
}

// Subject returns the one place that a lone variable reads, as far as its path
// is plain, or nil.
func (t *Text) Subject() []string {
	if t == nil || len(t.parts) != 1 || t.parts[0].expression == nil {
		return nil
	}
	if paths := t.parts[0].expression.Reads().Paths; len(paths) == 1 {
		return paths[0]
	}
	return nil
}
