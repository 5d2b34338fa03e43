package jmespath

import (
	"fmt"
	"math"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Limits of one expression. The length leaves room for a ConfigMap's data to
// be substituted into a literal.
const (
	maxLength = 2 << 20
	maxTokens = 50_000
	maxDepth  = 1000
)

// bindingPower is how tightly a token takes the expression on its left.
var bindingPower = [tokenKinds]int{
	tokenPipe: 1, tokenOr: 2, tokenAnd: 3, tokenComparator: 5, tokenFlatten: 9, tokenStar: 20,
	tokenFilter: 21, tokenDot: 40, tokenNot: 45, tokenOpenBrace: 50, tokenOpenBracket: 55, tokenOpenParen: 60,
}

// parser is a Pratt parser. After its first error it sees only the end of the
// text, so that every method returns without checking for one.
type parser struct {
	tokens []token
	depth  int
	err    *SyntaxError
}

func parse(text string) (*syntax, *SyntaxError) {
	if len(text) > maxLength {
		return nil, &SyntaxError{Offset: maxLength, Message: fmt.Sprintf("the expression is over %d MiB", maxLength>>20)}
	}
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	tree := p.expression(0)
	p.expect(tokenEnd, "an operator or the end of the expression")
	return tree, p.err
}

func (p *parser) peek() tokenKind { return p.tokens[0].kind }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) accept(kind tokenKind) bool {
	found := p.peek() == kind
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(kind tokenKind, what string) {
	if !p.accept(kind) {
		p.unexpected(p.tokens[0], what)
	}
}

func (p *parser) unexpected(t token, what string) *syntax {
	advice := ""
	if t.kind == tokenNumber {
		advice = "write a number in backticks, as in `1`, and a key with digits or dashes in double quotes"
	}
	return p.fail(t.offset, fmt.Sprintf("expected %s, found %s", what, t), advice)
}

// fail records the first error, and returns a node to carry on with.
func (p *parser) fail(offset int, message, suggestion string) *syntax {
	if p.err == nil {
		p.err = &SyntaxError{offset, message, suggestion}
		p.tokens = p.tokens[len(p.tokens)-1:]
	}
	return current
}

func (p *parser) tooDeep() *syntax {
	return p.fail(p.tokens[0].offset, fmt.Sprintf("nesting deeper than %d levels", maxDepth), "")
}

// current is @, written or implied. It is shared, and never changed.
var current = &syntax{form: formCurrent, height: 1, size: 1}

func (p *parser) node(form form, name string, children ...*syntax) *syntax {
	s := &syntax{form: form, name: name, children: children, height: 1, size: 1}
	for _, child := range children {
		s.height, s.size = max(s.height, child.height+1), s.size+child.size
	}
	if s.height > maxDepth {
		p.tooDeep()
	}
	return s
}

func (p *parser) expression(power int) *syntax {
	if p.depth == maxDepth {
		return p.tooDeep()
	}
	p.depth++
	start := p.tokens[0].offset
	left := p.prefix(p.next())
	for power < bindingPower[p.peek()] {
		left = p.infix(left, p.next())
	}
	if p.depth--; left != current {
		left.offset = start
	}
	return left
}

func (p *parser) prefix(t token) *syntax {
	switch t.kind {
	case tokenName, tokenQuotedName:
		if t.kind == tokenName && p.accept(tokenOpenParen) {
			return p.call(t)
		}
		field := p.node(formField, t.value.Str())
		field.offset = t.offset
		return field
	case tokenLiteral:
		literal := p.node(formLiteral, "")
		literal.literal = t.value
		return literal
	case tokenCurrent:
		return current
	case tokenStar:
		return p.projection(formValueProjection, current, tokenStar)
	case tokenFilter, tokenFlatten:
		return p.infix(current, t)
	case tokenOpenBracket:
		if next := p.peek(); next == tokenNumber || next == tokenColon || next == tokenStar && p.tokens[1].kind == tokenCloseBracket {
			return p.bracket(current)
		}
		return p.list()
	case tokenOpenBrace:
		return p.hash()
	case tokenNot:
		return p.node(formNot, "", p.expression(bindingPower[tokenNot]))
	case tokenOpenParen:
		inner := p.expression(0)
		p.expect(tokenCloseParen, `")"`)
		return inner
	default:
		return p.unexpected(t, "an expression")
	}
}

func (p *parser) infix(left *syntax, t token) *syntax {
	power := bindingPower[t.kind]
	switch t.kind {
	case tokenDot:
		if p.accept(tokenStar) {
			return p.projection(formValueProjection, left, tokenDot)
		}
		return p.node(formSubexpression, "", left, p.afterDot(power))
	case tokenPipe:
		return p.node(formPipe, "", left, p.expression(power))
	case tokenOr:
		return p.node(formOr, "", left, p.expression(power))
	case tokenAnd:
		return p.node(formAnd, "", left, p.expression(power))
	case tokenComparator:
		return p.node(formComparison, t.text, left, p.expression(power))
	case tokenFlatten:
		return p.projection(formFlatProjection, left, tokenFlatten)
	case tokenFilter:
		condition := p.expression(0)
		p.expect(tokenCloseBracket, `"]"`)
		return p.node(formFilterProjection, "", left, p.projectionBody(power), condition)
	case tokenOpenBracket:
		return p.bracket(left)
	default:
		return p.unexpected(t, "an operator")
	}
}

func (p *parser) afterDot(power int) *syntax {
	switch t := p.tokens[0]; {
	case t.kind == tokenName || t.kind == tokenQuotedName || t.kind == tokenStar:
		return p.expression(power)
	case p.accept(tokenOpenBracket):
		return p.list()
	case p.accept(tokenOpenBrace):
		return p.hash()
	default:
		return p.unexpected(t, `a name, "*", "[" or "{" after "."`)
	}
}

func (p *parser) projection(form form, source *syntax, bindsLike tokenKind) *syntax {
	return p.node(form, "", source, p.projectionBody(bindingPower[bindsLike]))
}

func (p *parser) projectionBody(power int) *syntax {
	switch {
	case bindingPower[p.peek()] <= bindingPower[tokenFlatten]:
		return current
	case p.peek() == tokenOpenBracket || p.peek() == tokenFilter:
		return p.expression(power)
	}
	p.expect(tokenDot, `".", "[" or an operator`)
	return p.afterDot(power)
}

// bracket reads the rest of [*], [1] or [1:2:3].
func (p *parser) bracket(left *syntax) *syntax {
	if p.accept(tokenStar) {
		p.expect(tokenCloseBracket, `"]"`)
		return p.projection(formProjection, left, tokenStar)
	}
	selector := p.node(formIndex, "")
	selector.bounds[0] = p.bound()
	for i := 1; i < len(selector.bounds) && p.accept(tokenColon); i++ {
		selector.form, selector.bounds[i] = formSlice, p.bound()
	}
	if selector.form == formIndex && !selector.bounds[0].given {
		return p.unexpected(p.tokens[0], `a number, ":" or "*"`)
	}
	p.expect(tokenCloseBracket, `"]"`)
	selected := p.node(formSubexpression, "", left, selector)
	if selector.form == formSlice {
		return p.projection(formProjection, selected, tokenStar)
	}
	return selected
}

func (p *parser) bound() bound {
	if p.peek() != tokenNumber {
		return bound{}
	}
	t := p.next()
	n, ok := value.ParseInt(t.text)
	if !ok {
		p.fail(t.offset, "the index is out of range", "")
	}
	// No array is this long, and a slice's arithmetic then cannot overflow.
	const far = math.MaxInt32 / 2
	return bound{int(min(max(n, -far), far)), true}
}

func (p *parser) list() *syntax {
	items := []*syntax{p.expression(0)}
	for p.accept(tokenComma) {
		items = append(items, p.expression(0))
	}
	p.expect(tokenCloseBracket, `"," or "]"`)
	return p.node(formList, "", items...)
}

// hash lets a comma be left out, because Kyverno does.
func (p *parser) hash() *syntax {
	var entries []*syntax
	for wanted := "a key"; ; {
		key := p.next()
		if key.kind != tokenName && key.kind != tokenQuotedName {
			return p.unexpected(key, wanted)
		}
		p.expect(tokenColon, `":"`)
		entries = append(entries, p.node(formEntry, key.value.Str(), p.expression(0)))
		if p.accept(tokenCloseBrace) {
			return p.node(formHash, "", entries...)
		}
		if wanted = `"," or "}"`; p.accept(tokenComma) {
			wanted = "a key"
		}
	}
}

// call lets a comma be left out or follow the last argument, because Kyverno does.
func (p *parser) call(name token) *syntax {
	var args []*syntax
	for p.peek() != tokenCloseParen && p.peek() != tokenEnd {
		if t := p.tokens[0]; p.accept(tokenReference) {
			reference := p.node(formReference, "", p.expression(0))
			reference.offset = t.offset
			args = append(args, reference)
		} else {
			args = append(args, p.expression(0))
		}
		p.accept(tokenComma)
	}
	p.expect(tokenCloseParen, `")"`)
	call := p.node(formFunction, name.value.Str(), args...)
	call.offset = name.offset
	if err := checkCall(call); err != nil {
		return p.fail(err.Offset, err.Message, err.Suggestion)
	}
	return call
}
