// Package regexcost charges for finding every match of a regular expression.
//
// One search takes linear time. But each may read to the end of the text before it
// settles on a short match, as `a*b|a` does, and package regexp cannot be interrupted.
// So the searches are first tried through a reader that is on the meter.
package regexcost

import (
	"io"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

const (
	// short is a text that is not worth trying.
	short         = 128
	stepsPerMatch = 64
)

// Counter counts the matches of one regular expression. It is safe for concurrent use.
type Counter struct {
	stepsPerRune int
	// compiled gives nil for a bad pattern. onward finds the next match after one character, which it needs for ^ and \b.
	compiled func() (first, onward *regexp.Regexp)
}

// New returns a counter for a pattern, whose searches cost so many steps for each character.
func New(pattern string, stepsPerRune int) *Counter {
	return &Counter{stepsPerRune, sync.OnceValues(func() (first, onward *regexp.Regexp) {
		first, _ = regexp.Compile(pattern)
		for _, ending := range []string{`)`, `\E)`} { // A \Q may be left open.
			if first != nil && onward == nil {
				onward, _ = regexp.Compile(`\A(?s:.+?)(?:` + pattern + ending)
			}
		}
		return first, onward
	})}
}

// AtMost returns at least the number of matches in text. The caller has paid
// for reading it once, and must check the meter afterwards.
func (c *Counter) AtMost(meter *budget.Meter, text string) int {
	if len(text) <= short {
		return len(text) + 1
	}
	search, onward := c.compiled()
	if search != nil && onward == nil { // The pattern is at a limit of package regexp.
		meter.Spend(int(min(float64(len(text))*float64(len(text))*float64(c.stepsPerRune), budget.MaxRuleSteps+1)))
	}
	if onward == nil {
		return len(text) + 1
	}
	count, reader := 0, &meteredReader{meter: meter, stepsPerRune: c.stepsPerRune, paidRunes: len(text)}
	for from, at := 0, 0; meter.Spend(stepsPerMatch); search = onward {
		reader.rest = text[from:]
		found := search.FindReaderIndex(reader)
		if found == nil {
			break
		}
		count++
		if end := from + found[1]; end > at {
			at = end
		} else if _, size := utf8.DecodeRuneInString(text[at:]); size > 0 {
			at += size // The match was empty.
		} else {
			break
		}
		_, size := utf8.DecodeLastRuneInString(text[:at])
		from = at - size
	}
	return count
}

type meteredReader struct {
	rest         string
	meter        *budget.Meter
	stepsPerRune int
	paidRunes    int
}

func (r *meteredReader) ReadRune() (rune, int, error) {
	if r.paidRunes--; r.rest == "" || r.paidRunes < 0 && !r.meter.Spend(r.stepsPerRune) {
		return 0, 0, io.EOF
	}
	next, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
	return next, size, nil
}
