package source

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

const (
	useSpaces     = "replace each no-break space (U+00A0) with an ordinary space"
	quoteVariable = `put quotes around a value that starts with {{, as in "{{ request.name }}"`
	removeComment = "remove the comment: JSON has none, and YAML's start with #"
	quoteStar     = `put quotes around a value that starts with *, as in "*"`
)

var (
	errorText      = lazyRegexp(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	conflictMarker = lazyRegexp(`(?m)^(<{7} |={7}$|>{7} )`)
	// The library counts lines from 0 in the errors of its parser, which are
	// these, and from 1 in those of its scanner.
	parserProblem = lazyRegexp(`^did not find expected (key|node content|'-'|',' or|<document)|^found undefined tag`)
	unknownAnchor = lazyRegexp(`^unknown anchor '(.*)' referenced`)
)

// lazyRegexp spares start-up the patterns that only a broken file needs.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// explain turns an error of the YAML library into a diagnostic at its cause.
func (s *section) explain(err error) diag.Diagnostic {
	text := s.text()
	line, problem := splitError(err)
	at := func(i int, message, suggestion string) diag.Diagnostic {
		return s.file.at(s.start+i, diag.Diagnostic{Message: "invalid YAML: " + message, Suggestion: suggestion})
	}
	if marker := conflictMarker().FindStringIndex(text); marker != nil {
		return at(marker[0], "found a merge-conflict marker", "resolve the conflict and remove its markers")
	}
	if body := s.body(); strings.HasPrefix(body, "//") || strings.HasPrefix(body, "/*") {
		return at(len(text)-len(body), "the document starts with a comment in the style of C", removeComment)
	}
	if i := strings.IndexFunc(text, isForbidden); i >= 0 {
		r, _ := utf8.DecodeRuneInString(text[i:])
		return at(i, fmt.Sprintf("the control character %U is not allowed", r), "remove it, or write it as an escape in double quotes")
	}
	if name := unknownAnchor().FindStringSubmatch(problem); name != nil {
		return at(findAlias(text, "*"+name[1]), fmt.Sprintf("no anchor is named %.100q", name[1]), quoteStar)
	}
	if strings.HasPrefix(problem, "exceeded max depth") {
		return s.refusal(fmt.Sprintf("the document has nesting deeper than %d levels", value.MaxDepth), "")
	}
	if root, err := parseNodes("\n" + text); err == nil && line == 0 {
		if n, message, suggestion := findUnconvertible(root, problem); n != nil {
			return at(newLocator(s).seek(n.Line-1, n.Column)-s.start, message, suggestion)
		}
	} else if err != nil && (problem == "could not find expected ':'" || strings.HasPrefix(problem, "found unexpected end")) {
		// These are noticed late, and the node parser names where they begin.
		line, _ = splitError(err)
		line--
	} else if parserProblem().MatchString(problem) {
		line++
	}
	offset := max(newLocator(s).seek(line, 1), s.bodyStart())
	offset = min(offset, s.start+len(strings.TrimRight(text, " \t\n")))
	_, lineStart, _ := s.file.line(offset)
	d := at(offset-s.start, fmt.Sprintf("%.200s", problem), "")
	d.Column = 0 // The library does not say.
	before := strings.TrimRight(s.file.text[min(s.start, lineStart):lineStart], " \t\n")
	d.Suggestion = suggest(problem, d.SourceLine, before[strings.LastIndexByte(before, '\n')+1:])
	return d
}

func splitError(err error) (line int, problem string) {
	parts := errorText().FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1]) // 0 if there is none
	return line, parts[2]
}

func isForbidden(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085' || r == 0xFFFE || r == 0xFFFF
}

// findAlias returns the offset of the first alias that starts a value.
func findAlias(text, alias string) int {
	offset := 0
	for line := range strings.Lines(text) {
		if before, _, found := strings.Cut(line, alias); found && !strings.Contains(before, "#") {
			if lead := strings.TrimSpace(before); lead == "" || strings.Contains(":-[{,", lead[len(lead)-1:]) {
				return offset + len(before)
			}
		}
		offset += len(line)
	}
	return max(strings.Index(text, alias), 0)
}

// findUnconvertible finds valid YAML that has no JSON form, for which the
// converter names no line.
func findUnconvertible(root *yamlv3.Node, problem string) (n *yamlv3.Node, message, suggestion string) {
	var wanted func(n *yamlv3.Node, isKey bool) bool
	switch {
	case strings.HasPrefix(problem, "invalid map key"):
		message, suggestion = "an object or a list is used as a key", quoteVariable
		wanted = func(n *yamlv3.Node, isKey bool) bool { return isKey && n.Kind != yamlv3.ScalarNode }
	case strings.HasPrefix(problem, "unsupported map key"):
		message, suggestion = "a key is null or too large a number", "put quotes around the key"
		wanted = func(n *yamlv3.Node, isKey bool) bool {
			_, fits := value.ParseInt(n.Value)
			return isKey && (n.Tag == "!!null" || n.Tag == "!!int" && !fits)
		}
	case strings.HasPrefix(problem, "json: unsupported value"):
		message, suggestion = "JSON has no infinity or NaN", "put quotes around the value"
		wanted = func(n *yamlv3.Node, isKey bool) bool {
			return !isKey && n.Tag == "!!float" && strings.ContainsAny(n.Value, "nN")
		}
	case strings.HasPrefix(problem, "map merge"):
		message = "the value of << must be an object or a list of objects"
		wanted = func(n *yamlv3.Node, isKey bool) bool { return isKey && n.Tag == "!!merge" }
	case strings.HasPrefix(problem, "cannot decode"), strings.HasPrefix(problem, "!!binary"):
		message = "the value does not fit its tag"
		wanted = func(n *yamlv3.Node, _ bool) bool {
			return n.Kind == yamlv3.ScalarNode && n.Style&yamlv3.TaggedStyle != 0 && n.Decode(new(any)) != nil
		}
	default:
		return nil, "", ""
	}
	return cmp.Or(findNode(root, false, wanted), root), message, suggestion
}

var slips = []struct {
	line       func() *regexp.Regexp
	suggestion string
}{
	{lazyRegexp("^\\s*```"), "remove the Markdown fence (```) around the document"},
	{lazyRegexp(`^[ -]*\t`), "indent with spaces, not tabs"},
	{lazyRegexp(`^\s*\{\{-? *(if|end|else|range|with|include|define)\b`), "this looks like a Helm template: render it first"},
	{lazyRegexp(`(^|[:-] )\s*\{\{`), quoteVariable},
	{lazyRegexp(`(^|[:,-] |\[)\s*\*`), quoteStar},
	{lazyRegexp("[:-] +([@`%]|[>|!&][^\\s+-])"), "put quotes around a value that starts with a symbol"},
}

// suggest looks for a common slip on the line of an error, then on the line
// before, because the parser often notices one line late.
func suggest(problem, line, previous string) string {
	for _, text := range []string{line, previous} {
		if suggestion := suggestForCharacters(text); suggestion != "" {
			return suggestion
		}
		for _, slip := range slips {
			if slip.line().MatchString(text[:min(len(text), 1<<10)]) {
				return slip.suggestion
			}
		}
	}
	switch {
	case strings.HasPrefix(problem, "mapping values are not allowed") && strings.Count(line, ": ") > 1:
		return `put quotes around a value that contains ": "`
	case strings.HasPrefix(problem, "found unexpected end"):
		return "close the quote that opens on this line"
	case strings.HasPrefix(problem, "found unknown escape"):
		return "use single quotes around a value with backslashes"
	case problem == "could not find expected ':'":
		return "a key needs a colon and a space after it"
	case strings.HasPrefix(problem, "did not find expected ',' or"):
		return "look for a missing comma or closing bracket, here or above"
	case strings.HasPrefix(problem, "mapping values"), parserProblem().MatchString(problem):
		return "check the indentation and the quotes of this line and the one before"
	}
	return ""
}

func suggestForCharacters(line string) string {
	switch {
	case strings.Contains(line, noBreakSpace):
		return useSpaces
	case strings.ContainsAny(line, "“”‘’"):
		return `replace the typographic quotes with " or '`
	case strings.HasPrefix(strings.TrimSpace(line), "//"), strings.HasPrefix(strings.TrimSpace(line), "/*"):
		return removeComment
	case strings.Contains(line, byteOrderMark):
		return "remove the byte order mark (U+FEFF) from this line"
	}
	return ""
}
