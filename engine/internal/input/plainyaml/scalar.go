package plainyaml

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// context says where a plain scalar is, and so which bytes may end it.
type context uint8

const (
	inBlock context = 1 << iota
	inFlow
)

var (
	mayEndPlain = [256]context{
		end: inBlock | inFlow, '\n': inBlock | inFlow, ':': inBlock | inFlow, '#': inBlock | inFlow,
		',': inFlow, '?': inFlow, '[': inFlow, ']': inFlow, '{': inFlow, '}': inFlow,
	}
	isIndicator = [256]bool{
		'?': true, ':': true, ',': true, '[': true, ']': true, '{': true, '}': true, '#': true, '&': true,
		'*': true, '!': true, '|': true, '>': true, '\'': true, '"': true, '%': true, '@': true, '`': true,
	}
)

// atPlain reports whether a plain scalar surely starts here.
func (r *reader) atPlain() bool {
	c := r.peek()
	return !isBlank(c) && !isIndicator[c] && !r.atDash()
}

// plain reads one line of a plain scalar, and the spaces after it.
func (r *reader) plain(in context) string {
	start, i := r.pos, r.pos
	for ; ; i++ {
		c := r.at(i)
		if mayEndPlain[c]&in == 0 || c == ':' && !isBlank(r.at(i+1)) || c == '#' && r.at(i-1) != ' ' {
			continue
		}
		r.pos = i
		return strings.TrimRight(r.text[start:i], " ")
	}
}

// plainLines reads a plain scalar of a block, which goes on over the lines
// that are indented further than its parent.
func (r *reader) plainLines(parent int) string {
	if !r.atPlain() {
		r.decline()
	}
	text, buf := r.plain(inBlock), r.scratch[:0]
	for r.peek() == '\n' {
		breaks := r.skipBlanks()
		if r.column() <= parent || r.peek() == '#' {
			break
		}
		buf = appendFolded(append(buf, text...), breaks)
		text = r.plain(inBlock)
	}
	if r.peek() == ':' { // Neither a key nor this scalar may go on with one.
		r.decline()
	}
	r.skipToToken()
	if len(buf) == 0 {
		return text
	}
	return r.keep(append(buf, text...))
}

func (r *reader) keep(buf []byte) string {
	r.scratch = buf
	return string(buf)
}

// appendFolded writes one line break as a space, and more as one fewer.
func appendFolded(buf []byte, breaks int) []byte {
	if breaks == 1 {
		return append(buf, ' ')
	}
	return appendBreaks(buf, breaks-1)
}

func appendBreaks(buf []byte, breaks int) []byte {
	for range breaks {
		buf = append(buf, '\n')
	}
	return buf
}

// quoted reads a scalar in single or double quotes.
func (r *reader) quoted() string {
	quote := r.peek()
	r.pos++
	for buf, start := r.scratch[:0], r.pos; ; {
		i := r.pos
		for c := r.at(i); c != quote && c != '\n' && c != end && (c != '\\' || quote == '\''); c = r.at(i) {
			i++
		}
		run := r.text[r.pos:i]
		r.pos = i
		switch c := r.peek(); {
		case c == end:
			r.decline()
			return ""
		case c == '\n':
			buf = appendFolded(append(buf, strings.TrimRight(run, " ")...), r.skipBlanks())
		case c == '\\':
			buf = r.appendEscape(append(buf, run...))
		case c == '\'' && r.at(i+1) == '\'':
			buf = append(append(buf, run...), '\'')
			r.pos += 2
		case i-start == len(run):
			r.pos++
			return run
		default:
			r.pos++
			return r.keep(append(buf, run...))
		}
	}
}

func (r *reader) appendEscape(buf []byte) []byte {
	const letters, meanings = `"\ nrt'0abefv`, "\"\\ \n\r\t'\x00\a\b\x1b\f\v"
	r.pos++
	c := r.peek()
	if c == '\n' {
		return appendBreaks(buf, r.skipBlanks()-1)
	}
	if i := strings.IndexByte(letters, c); i >= 0 {
		r.pos++
		return append(buf, meanings[i])
	}
	if i := strings.IndexByte("xuU", c); i >= 0 { // These take 2, 4 and 8 digits.
		if stop := r.pos + 1 + 2<<i; stop <= len(r.text) {
			if code, err := strconv.ParseUint(r.text[r.pos+1:stop], 16, 31); err == nil && utf8.ValidRune(rune(code)) {
				r.pos = stop
				return utf8.AppendRune(buf, rune(code))
			}
		}
	}
	r.decline()
	return buf
}

// blockScalar reads a literal or folded scalar whose indentation is not given.
func (r *reader) blockScalar(parent int) string {
	folds := r.peek() == '>'
	r.pos++
	chomping := r.peek()
	if chomping == '-' || chomping == '+' {
		r.pos++
	}
	if !r.atLineEnd() {
		r.decline()
	}
	r.restOfLine()
	breaks, widest := r.skipIndentation(math.MaxInt)
	breaks = max(breaks-1, 0) // The first ends the header.
	indent := max(widest, parent+1, 1)

	buf, previousFolds := r.scratch[:0], false
	for r.column() == indent {
		lineFolds := folds && r.peek() != ' '
		if lineFolds && previousFolds {
			buf = appendFolded(buf, breaks)
		} else {
			buf = appendBreaks(buf, breaks)
		}
		buf, previousFolds = append(buf, r.restOfLine()...), lineFolds
		breaks, _ = r.skipIndentation(indent)
	}
	if chomping == '+' {
		buf = appendBreaks(buf, breaks)
	} else if chomping != '-' && len(buf) > 0 {
		buf = appendBreaks(buf, min(breaks, 1))
	}
	r.skipToToken()
	return r.keep(buf)
}

// skipIndentation passes line breaks, and at most limit spaces after each.
func (r *reader) skipIndentation(limit int) (breaks, widest int) {
	for ; r.peek() == '\n'; breaks++ {
		r.skipBreak()
		for r.peek() == ' ' && r.pos-r.lineStart < limit {
			r.pos++
		}
		widest = max(widest, r.pos-r.lineStart)
	}
	return breaks, widest
}
