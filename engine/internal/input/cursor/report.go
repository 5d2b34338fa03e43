package cursor

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

// maxProblems bounds a report; past it, a document is not a policy with slips.
const maxProblems = 200

// Report collects what compiling one document finds.
type Report struct {
	problems       []*Problem
	count          int
	size           int // see Spend
	failed         bool
	clusterRefuses bool
	// Kept is what has been charged with [Node.Keep].
	Kept Memory
	// Uses lists the variables that expressions read, in the order compiled.
	Uses []Use
	// Reads is what the expressions of the rule that is being compiled depend on.
	Reads Reads
	// Own collects the memory that is made for this policy, and not shared with an earlier one.
	Own prefetch.Lines
}

// Reads is what expressions depend on, beyond the object and their look-ups.
type Reads struct {
	Request bool // what only a request has, such as the user or the old object
	Varies  bool // the clock, or random text
}

// Add joins other to r.
func (r *Reads) Add(other Reads) {
	r.Request = r.Request || other.Request
	r.Varies = r.Varies || other.Varies
}

// Use is one reading of a variable.
type Use struct {
	At   Node
	Path []string // the variable's name, then the plain fields that follow it
}

// Problem is a diagnostic that has no line yet.
type Problem struct {
	diagnostic diag.Diagnostic
	part       source.Part
	needle     string
	skip       int // earlier occurrences of needle
}

// Root returns the node of a whole document.
func Root(doc *source.Document) Node { return Node{Value: doc.Value, report: new(Report)} }

// Count returns how many problems there are so far, warnings included.
func (r *Report) Count() int { return r.count }

// Failed reports whether any problem is an error.
func (r *Report) Failed() bool { return r.failed }

// FirstMessage returns the text of the first problem.
func (r *Report) FirstMessage() string { return r.problems[0].diagnostic.Message }

// Diagnostics places the problems in doc, in the order of their lines.
func (r *Report) Diagnostics(doc *source.Document) []diag.Diagnostic {
	var placed []diag.Diagnostic
	for _, problem := range r.problems {
		if problem.needle != "" {
			placed = append(placed, doc.PlaceInText(problem.diagnostic, problem.needle, problem.skip))
		} else {
			placed = append(placed, doc.Place(problem.diagnostic, problem.part))
		}
	}
	sort.SliceStable(placed, func(i, j int) bool {
		return cmp.Or(placed[i].Line-placed[j].Line, placed[i].Column-placed[j].Column) < 0
	})
	return slices.Compact(placed)
}

func (n Node) add(part source.Part, warning bool, message string) *Problem {
	r := n.report
	problem := &Problem{part: part}
	// The first error is kept even after many warnings: it explains the refusal.
	if r.count < maxProblems || !warning && !r.failed {
		problem.diagnostic = diag.Diagnostic{Pointer: n.Pointer(), Message: message, Warning: warning}
		r.problems = append(r.problems, problem)
	}
	r.count++
	r.failed = r.failed || !warning
	return problem
}

// Errorf reports an error at the node's key.
func (n Node) Errorf(format string, args ...any) *Problem {
	return n.add(source.AtKey, false, fmt.Sprintf(format, args...))
}

// ValueErrorf reports an error at the node's value.
func (n Node) ValueErrorf(format string, args ...any) *Problem {
	return n.add(source.AtValue, false, fmt.Sprintf(format, args...))
}

// Warnf reports a problem that does not stop the policy from running.
func (n Node) Warnf(format string, args ...any) *Problem {
	return n.add(source.AtKey, true, fmt.Sprintf(format, args...))
}

// ClusterErrorf reports a problem that lets the policy run from a file, but for which
// a cluster refuses it.
func (n Node) ClusterErrorf(format string, args ...any) *Problem {
	r, problem := n.report, n.Warnf(format, args...)
	if r.count > maxProblems && !r.clusterRefuses { // The first is kept, as an error is.
		problem.diagnostic = diag.Diagnostic{Pointer: n.Pointer(), Message: fmt.Sprintf(format, args...), Warning: true}
		r.problems = append(r.problems, problem)
	}
	r.clusterRefuses, problem.diagnostic.ClusterRefuses = true, true
	return problem
}

// Refuse reports, if the node is set, that it needs a feature which Stile lacks.
func (n Node) Refuse(feature string) {
	if n.IsSet() {
		n.Errorf("%s is not supported by Stile, so this policy cannot be enforced in full", feature).diagnostic.Feature = feature
	}
}

// Suggest says how to mend the problem.
func (p *Problem) Suggest(format string, args ...any) *Problem {
	p.diagnostic.Suggestion = fmt.Sprintf(format, args...)
	return p
}

// Near moves the problem to where text stands within the node's string.
func (p *Problem) Near(text string) *Problem {
	p.needle = text
	return p
}

// AtOffset places the problem at a byte of text, which is its node's string.
// The file may have folded or indented that, so the place is found by its word.
func (p *Problem) AtOffset(text string, offset int) *Problem {
	if words := strings.Fields(text[offset:]); len(words) > 0 {
		p.needle, _, _ = strings.Cut(words[0], `\`)
		if quote := strings.IndexAny(p.needle, `"'`); quote >= 0 {
			p.needle = p.needle[:max(quote, 1)]
		}
		p.skip = strings.Count(text[:offset], p.needle)
	}
	return p
}
