package source

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// jsonCutter follows the strings and brackets of a stream of JSON.
type jsonCutter struct {
	text  *storedText
	spans []span
	// pending is the start of the values that are in no span yet, and valueStart that of the open one.
	pending, valueStart int64
	depth               int
	inString, isEscaped bool
	// key is the start of the last string directly within the open value.
	key []byte
	// itemsDepth is the depth within the open value's items, or 0 outside them.
	itemsDepth int
	// cuts are the offsets of the items' brackets, and of some of the commas between them.
	cuts []int64
}

// cutJSON cuts a stream between its values, and a large List or array between its
// items. It returns nothing if the brackets do not pair, or have other text between them.
func (t *storedText) cutJSON(start, end int64) ([]span, error) {
	c := jsonCutter{text: t, pending: start}
	err := t.eachLine(start, end, c.scan)
	if errors.Is(err, errStop) || (err == nil && c.depth > 0) {
		return nil, nil
	}
	c.flush(end)
	return c.spans, err
}

func (c *jsonCutter) scan(fragment []byte, start int64, _ bool) error {
	for i, b := range fragment {
		offset := start + int64(i)
		switch {
		case c.inString:
			c.stringByte(b)
		case isSpace(b):
		case b == '{' || b == '[':
			c.open(b, offset)
		case c.depth == 0:
			return errStop
		case b == '"':
			c.inString, c.key = true, c.key[:0]
		case b == ',' && c.depth == c.itemsDepth && offset-c.cuts[len(c.cuts)-1] >= partBytes:
			c.cuts = append(c.cuts, offset)
		case b == '}' || b == ']':
			err := c.close(offset)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *jsonCutter) stringByte(b byte) {
	c.inString = c.isEscaped || b != '"'
	c.isEscaped = b == '\\' && !c.isEscaped
	if c.inString && c.depth == 1 && len(c.key) <= len("items") {
		c.key = append(c.key, b)
	}
}

func (c *jsonCutter) open(bracket byte, offset int64) {
	c.depth++
	if c.depth == 1 {
		c.valueStart, c.cuts, c.key = offset, nil, c.key[:0]
	}
	holdsItems := c.depth == 1 || (c.depth == 2 && string(c.key) == "items")
	if bracket == '[' && holdsItems && c.cuts == nil {
		c.itemsDepth, c.cuts = c.depth, []int64{offset}
	}
}

func (c *jsonCutter) close(offset int64) error {
	if c.depth == c.itemsDepth {
		c.itemsDepth, c.cuts = 0, append(c.cuts, offset)
	}
	c.depth--
	if c.depth > 0 {
		return nil
	}
	end := offset + 1
	if c.cuts != nil && end-c.valueStart > maxWholeBytes {
		err := c.cutItems(end)
		if err != nil {
			return err
		}
	}
	if end-c.pending >= partBytes {
		c.flush(end)
	}
	return nil
}

// cutItems gives spans to the items of the value that ends here, if it is a List or an array.
func (c *jsonCutter) cutItems(end int64) error {
	before, after, err := c.text.around(c.valueStart, c.cuts[0]+1, c.cuts[len(c.cuts)-1], end)
	if err != nil {
		return err
	}
	emptied, list := before+after, new(value.Value)
	if emptied != "[]" {
		list = emptiedList(emptied)
	}
	if list == nil || !json.Valid([]byte(emptied)) {
		return nil
	}
	c.flush(c.valueStart)
	for i, cut := range c.cuts[1:] {
		c.spans = append(c.spans, span{c.cuts[i], cut + 1, jsonItems, list})
	}
	c.pending = end
	return nil
}

func (c *jsonCutter) flush(end int64) {
	if end > c.pending {
		c.spans = append(c.spans, span{c.pending, end, jsonValues, nil})
	}
	c.pending = end
}

// findJSONFault returns the first syntax error of a stream that is too large to hold, or nil.
func (t *storedText) findJSONFault(from mark, start, end int64) (*diag.Diagnostic, error) {
	tokens := json.NewDecoder(io.NewSectionReader(t, start, end-start))
	tokens.UseNumber()
	for depth := 0; ; {
		token, err := tokens.Token()
		_, isSyntax := errors.AsType[*json.SyntaxError](err)
		switch {
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		case errors.Is(err, io.EOF) && depth == 0:
			return nil, nil
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return t.place(from, start+tokens.InputOffset(), diag.Diagnostic{Message: "invalid JSON: the text is cut short"})
		case isSyntax:
			return t.place(from, start+tokens.InputOffset(), diag.Diagnostic{Message: "invalid JSON: " + err.Error()})
		case err != nil:
			return nil, err
		}
	}
}
