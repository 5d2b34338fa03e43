package source

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Edit replaces Old, which starts at a position or after a quote there.
type Edit struct {
	Line, Column int
	Old, New     string
	// Quotes, in place of those, puts the number or the word there in quotes, as it is written.
	Quotes bool
}

var plainWord = regexp.MustCompile(`^[\w.+-]+`)

// Replace carries out the edits that fit, and counts them. All other bytes stay, in the file's encoding.
func Replace(content []byte, edits []Edit) ([]byte, int) {
	text := string(content)
	width, order := detectEncoding(content)
	if width > 1 {
		var err error
		if text, err = decodeWide(content, width, order); err != nil {
			return content, 0
		}
	}
	slices.SortFunc(edits, func(a, b Edit) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	var out strings.Builder
	line, column, offset, copied, count := 1, 1, 0, 0, 0
	for _, e := range edits {
		for offset < len(text) && (line < e.Line || line == e.Line && column < e.Column || column == 1 && strings.HasPrefix(text[offset:], byteOrderMark)) {
			r, size := utf8.DecodeRuneInString(text[offset:])
			switch offset += size; {
			case r == '\n' || r == '\r' && !strings.HasPrefix(text[offset:], "\n"):
				line, column = line+1, 1
			case string(r) != byteOrderMark || column > 1:
				column++
			}
		}
		start := offset
		if e.Quotes {
			e.Old = plainWord.FindString(text[start:])
			e.New = `"` + e.Old + `"`
		} else if start < len(text) && (text[start] == '"' || text[start] == '\'') {
			start++
		}
		if rest, isThere := strings.CutPrefix(text[start:], e.Old); isThere && e.Old != "" && line == e.Line && start >= copied && !plainWord.MatchString(rest) {
			out.WriteString(text[copied:start] + e.New)
			copied, count = start+len(e.Old), count+1
		}
	}
	return encode(out.String()+text[copied:], width, order), count
}

func encode(text string, width int, order binary.ByteOrder) []byte {
	var out bytes.Buffer
	switch width { // A Buffer takes every write.
	case 1:
		out.WriteString(text)
	case 2:
		_ = binary.Write(&out, order, utf16.Encode([]rune(text)))
	default:
		_ = binary.Write(&out, order, []rune(text))
	}
	return out.Bytes()
}
