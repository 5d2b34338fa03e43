package formats

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// listLayout writes the one long list of a document an item at a time, exactly as
// the encoder of the whole document would. The items wait in a spool, since the
// totals come before them.
type listLayout struct {
	// encode writes the document, with the list empty.
	encode func(document any) ([]byte, error)
	// item encodes an item, at its depth in the document.
	item func(item any) ([]byte, error)
	// empty is the text of the empty list, with its key. Otherwise the list has
	// open before its items, separator between them, and close after them.
	empty, open, separator, close string
}

// indentedList is for a list at a depth of a document that [WriteJSON] writes.
func indentedList(key string, depth int) listLayout {
	outer, inner := strings.Repeat("  ", depth), strings.Repeat("  ", depth+1)
	return listLayout{
		encode: func(document any) ([]byte, error) { return indentedJSON(document, "") },
		item: func(item any) ([]byte, error) {
			text, err := indentedJSON(item, inner)
			return bytes.TrimSuffix(text, []byte("\n")), err
		},
		empty: `"` + key + `": []`, open: `"` + key + "\": [\n" + inner, separator: ",\n" + inner, close: "\n" + outer + "]",
	}
}

// objectList is for a list at the top of an object that is written in an encoding.
func objectList(key string, encoding Encoding) listLayout {
	if encoding == AsJSON {
		return listLayout{encode: encoding.encode, item: json.Marshal, empty: `"` + key + `":[]`, open: `"` + key + `":[`, separator: ",", close: "]"}
	}
	return listLayout{
		encode: encoding.encode,
		item:   func(item any) ([]byte, error) { return encoding.encode([]any{item}) }, // YAML does not indent a list under a key.
		empty:  "\n" + key + ": []\n", open: "\n" + key + ":\n",
	}
}

// next encodes an item that has count others before it.
func (l *listLayout) next(item any, count int) ([]byte, error) {
	text, err := l.item(item)
	if count > 0 {
		text = append([]byte(l.separator), text...)
	}
	return text, err
}

// write writes a document whose list is empty, with count items put into that list.
func (l *listLayout) write(out io.Writer, document any, items io.Reader, count int) error {
	text, err := l.encode(document)
	if err != nil {
		return err
	}
	if count == 0 {
		_, err = out.Write(text)
		return err
	}
	// No string holds this text: JSON escapes its quotes, and YAML indents its lines.
	before, after, _ := strings.Cut(string(text), l.empty)
	return writeBetween(out, before+l.open, items, l.close+after)
}

func writeBetween(out io.Writer, before string, middle io.Reader, after string) error {
	_, err := io.Copy(out, io.MultiReader(strings.NewReader(before), middle, strings.NewReader(after)))
	return err
}

// spooledList is a list that has a spool to itself.
type spooledList struct {
	layout listLayout
	items  *spool.File
	count  int
}

func (l *spooledList) add(item any) error {
	text, err := l.layout.next(item, l.count)
	if err != nil {
		return err
	}
	l.count++
	_, err = l.items.Write(text)
	return err
}

func (l *spooledList) write(out io.Writer, document any) error {
	return l.layout.write(out, document, l.items.Reader(), l.count)
}
