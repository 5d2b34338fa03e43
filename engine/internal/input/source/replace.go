package source

import (
	"cmp"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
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
	f, refusal := decode("", string(content))
	if refusal != nil || strings.Contains(f.text, "\x00") {
		return content, 0
	}
	text, wasUTF16 := fromUTF16(string(content))
	text, count := replace(text, edits)
	if !wasUTF16 {
		return []byte(text), count
	}
	order := unicode.LittleEndian
	if content[0] == 0xFE {
		order = unicode.BigEndian
	}
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text)) // UTF-16 has every character.
	return encoded, count
}

func replace(text string, edits []Edit) (string, int) {
	sort.SliceStable(edits, func(i, j int) bool { return cmp.Or(edits[i].Line-edits[j].Line, edits[i].Column-edits[j].Column) < 0 })
	var out strings.Builder
	line, column, offset, copied, count := 1, 1, 0, 0, 0
	for _, e := range edits {
		for offset < len(text) && (line < e.Line || line == e.Line && column < e.Column || column == 1 && strings.HasPrefix(text[offset:], byteOrderMark)) {
			r, size := utf8.DecodeRuneInString(text[offset:])
			offset += size
			switch {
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
	return out.String() + text[copied:], count
}
