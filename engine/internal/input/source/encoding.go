package source

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/input/diag"
)

const (
	byteOrderMark = "\uFEFF"
	saveAsUTF8    = "save the file as UTF-8"
)

// decode returns content as UTF-8 with "\n" for every line ending, and with no
// byte order mark at the start of a line, where joining files leaves them. On
// an error it returns the text before the fault.
func decode(content []byte) (text string, err error) {
	if width, order := detectEncoding(content); width > 1 {
		text, err = decodeWide(content, width, order)
	} else {
		text = string(content)
	}
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	if strings.Contains(text, byteOrderMark) {
		text = strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n")
	}
	return text, err
}

// detectEncoding goes by the byte order mark or, as the YAML specification
// does, by the zero bytes of a first character that is ASCII.
func detectEncoding(content []byte) (width int, order binary.ByteOrder) {
	zeros := func(from, to int) bool {
		return len(content) >= to && len(bytes.Trim(content[from:to], "\x00")) == 0
	}
	little, big := bytes.HasPrefix(content, []byte{0xFF, 0xFE}), bytes.HasPrefix(content, []byte{0xFE, 0xFF})
	switch {
	case zeros(0, 2):
		return 4, binary.BigEndian
	case zeros(1, 4), little && zeros(2, 4):
		return 4, binary.LittleEndian
	case big, zeros(0, 1):
		return 2, binary.BigEndian
	case little, zeros(1, 2):
		return 2, binary.LittleEndian
	}
	return 1, nil
}

func decodeWide(content []byte, width int, order binary.ByteOrder) (string, error) {
	var text strings.Builder
	text.Grow(len(content) / width)
	for len(content) >= width {
		r, size := rune(order.Uint16(content)), width
		if width == 4 {
			r = rune(order.Uint32(content))
		} else if utf16.IsSurrogate(r) && len(content) >= 4 {
			if pair := utf16.DecodeRune(r, rune(order.Uint16(content[2:]))); pair != utf8.RuneError {
				r, size = pair, 4
			}
		}
		if !utf8.ValidRune(r) {
			break
		}
		text.WriteRune(r)
		content = content[size:]
	}
	if len(content) > 0 {
		return text.String(), fmt.Errorf("the file starts as UTF-%d, but has a broken character here", 8*width)
	}
	return text.String(), nil
}

// checkUTF8 refuses bytes whose meaning would have to be guessed.
func (s *section) checkUTF8() *diag.Diagnostic {
	text := s.text()
	if utf8.ValidString(text) {
		return nil
	}
	i := 0
	for {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		i += size
	}
	return new(s.file.at(s.start+i, diag.Diagnostic{
		Message:    fmt.Sprintf("the byte 0x%02X is not valid UTF-8", text[i]),
		Suggestion: "the file may be in Latin-1 or Windows-1252: " + saveAsUTF8,
	}))
}
