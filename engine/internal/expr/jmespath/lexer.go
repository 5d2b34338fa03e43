package jmespath

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenName
	tokenQuotedName
	tokenNumber
	tokenLiteral
	tokenCurrent
	tokenReference
	tokenComma
	tokenColon
	tokenCloseBracket
	tokenCloseParen
	tokenCloseBrace
	tokenPipe
	tokenOr
	tokenAnd
	tokenComparator
	tokenFlatten
	tokenStar
	tokenFilter
	tokenDot
	tokenNot
	tokenOpenBrace
	tokenOpenBracket
	tokenOpenParen
	tokenKinds
)

type token struct {
	kind   tokenKind
	offset int
	text   string      // as written
	value  value.Value // of a name or a literal, independent of the text
}

func (t token) String() string {
	if t.kind == tokenEnd {
		return "the end of the expression"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// operators lists an operator before any that is its prefix.
var operators = []struct {
	text string
	kind tokenKind
}{
	{".", tokenDot}, {",", tokenComma}, {":", tokenColon}, {"*", tokenStar}, {"@", tokenCurrent},
	{"[]", tokenFlatten}, {"[?", tokenFilter}, {"[", tokenOpenBracket}, {"]", tokenCloseBracket},
	{"(", tokenOpenParen}, {")", tokenCloseParen}, {"{", tokenOpenBrace}, {"}", tokenCloseBrace},
	{"||", tokenOr}, {"|", tokenPipe}, {"&&", tokenAnd}, {"&", tokenReference},
	{"==", tokenComparator}, {"!=", tokenComparator}, {"!", tokenNot},
	{"<=", tokenComparator}, {"<", tokenComparator}, {">=", tokenComparator}, {">", tokenComparator},
}

// tokenize returns the tokens of text, of which the last is tokenEnd.
func tokenize(text string) ([]token, *SyntaxError) {
	tokens := make([]token, 0, 16)
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		offset := len(text) - len(rest)
		switch {
		case rest == "":
			return append(tokens, token{offset: offset}), nil
		case len(tokens) == maxTokens:
			return nil, &SyntaxError{Offset: offset, Message: fmt.Sprintf("more than %d tokens", maxTokens)}
		}
		t, err := nextToken(rest)
		if err != nil {
			err.Offset += offset
			return nil, err
		}
		t.offset = offset
		tokens, rest = append(tokens, t), rest[len(t.text):]
	}
}

func isDigit(c byte) bool     { return c-'0' <= 9 }
func isNameStart(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' }

const quoteKeyAdvice = `put a key with such characters in double quotes, as in labels."app.kubernetes.io/name"`

func nextToken(s string) (token, *SyntaxError) {
	end := 1
	switch c := s[0]; {
	case isNameStart(c):
		for end < len(s) && (isNameStart(s[end]) || isDigit(s[end])) {
			end++
		}
		return token{kind: tokenName, text: s[:end], value: value.OfString(intern.String(s[:end]))}, nil
	case isDigit(c) || c == '-' && len(s) > 1 && isDigit(s[1]):
		for end < len(s) && isDigit(s[end]) {
			end++
		}
		return token{kind: tokenNumber, text: s[:end]}, nil
	case c == '"' || c == '\'' || c == '`':
		return quotedToken(s)
	case c == '=' && !strings.HasPrefix(s, "=="):
		return token{}, &SyntaxError{Message: `unexpected "="`, Suggestion: "compare with =="}
	}
	for _, operator := range operators {
		if strings.HasPrefix(s, operator.text) {
			return token{kind: operator.kind, text: operator.text}, nil
		}
	}
	r, _ := utf8.DecodeRuneInString(s)
	return token{}, &SyntaxError{Message: fmt.Sprintf("unexpected %q", string(r)), Suggestion: quoteKeyAdvice}
}

func quotedToken(s string) (token, *SyntaxError) {
	quote, end := s[:1], 1
	for ; end < len(s) && s[end] != s[0]; end++ {
		if s[end] == '\\' {
			end++
		}
	}
	if end >= len(s) {
		return token{}, &SyntaxError{Message: "the " + quote + " is never closed"}
	}
	t := token{kind: tokenLiteral, text: s[:end+1]}
	content := strings.ReplaceAll(s[1:end], `\`+quote, quote)
	switch quote {
	case "'":
		t.value = value.OfString(intern.String(content))
		return t, nil
	case `"`:
		t.kind, content = tokenQuotedName, t.text
	}
	parsed, err := new(value.Arena).ParseString(content)
	var fault *value.SyntaxError
	switch {
	case !errors.As(err, &fault):
		t.value = intern.Value(parsed)
		return t, nil
	case t.kind == tokenQuotedName:
		return token{}, &SyntaxError{Offset: fault.Offset, Message: "bad quoted name: " + fault.Reason}
	}
	return token{}, &SyntaxError{1 + fault.Offset, "bad JSON literal: " + fault.Reason, "write a string in single quotes, as in 'text'"}
}
