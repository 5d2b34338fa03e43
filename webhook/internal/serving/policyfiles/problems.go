package policyfiles

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// maxShown bounds the output when thousands of generated files share one slip.
const maxShown = 20

// Problems are the first errors and warnings of a load, and a count of the rest.
type Problems struct {
	errors, warnings sample
}

type sample struct {
	first []engine.Diagnostic
	count int
}

func (s *sample) add(first []engine.Diagnostic, count int) {
	s.first = append(s.first, first[:min(len(first), maxShown-len(s.first))]...)
	s.count += count
}

func (s *sample) unshown() int { return s.count - len(s.first) }

func (p *Problems) add(diagnostics ...engine.Diagnostic) {
	for i, d := range diagnostics {
		if d.Warning {
			p.warnings.add(diagnostics[i:i+1], 1)
		} else {
			p.errors.add(diagnostics[i:i+1], 1)
		}
	}
}

func (p *Problems) merge(other Problems) {
	p.errors.add(other.errors.first, other.errors.count)
	p.warnings.add(other.warnings.first, other.warnings.count)
}

// Error renders the errors for a person.
func (p *Problems) Error() string {
	var out strings.Builder
	out.WriteString("the policies cannot be loaded:\n")
	for _, d := range p.errors.first {
		out.WriteString(d.Render())
	}
	if more := p.errors.unshown(); more > 0 {
		fmt.Fprintf(&out, "and %d more", more)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (s *sample) log(write func(string, ...any)) {
	for _, d := range s.first {
		write("problem in a policy file", slog.String("problem", d.Error()))
	}
	if more := s.unshown(); more > 0 {
		write("more problems are not shown", slog.Int("count", more))
	}
}
