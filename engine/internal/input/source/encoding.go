package source

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stile-policy/stile/engine/internal/input/diag"
)

const (
	byteOrderMark = "\uFEFF"
	saveAsUTF8    = "save it as UTF-8"
)

// Text returns the text of a file as Parse reads it.
func Text(content []byte) (string, error) {
	f, refusal := decode("", string(content))
	if refusal == nil {
		refusal = (&section{file: f, end: len(f.text)}).checkUTF8()
	}
	if refusal != nil {
		return "", asError(*refusal)
	}
	return f.text, nil
}

// fromUTF16 decodes UTF-16 that has a byte order mark, with U+FFFD for what is broken. It returns other content as it is.
func fromUTF16(content string) (text string, wasUTF16 bool) {
	if utf8.ValidString(content) {
		return content, false
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(content)) // It never fails.
	if !utf8.Valid(decoded) {
		return content, false
	}
	return string(decoded), true
}

// decode returns content as UTF-8 with "\n" for every line ending, and with no
// byte order mark at the start of a line, where joining files leaves them.
func decode(name, content string) (*file, *diag.Diagnostic) {
	text, wasUTF16 := fromUTF16(content)
	f := &file{name: name, text: normalize(text, true)}
	if broken := strings.Index(f.text, "\uFFFD"); wasUTF16 && broken >= 0 {
		return nil, new(f.at(broken, brokenUTF16))
	}
	return f, nil
}

var brokenUTF16 = diag.Diagnostic{Message: "the file starts as UTF-16, but has a broken character here", Suggestion: saveAsUTF8}

func normalize(text string, startsFile bool) string {
	if startsFile {
		text = strings.TrimLeft(text, byteOrderMark)
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
}

// checkUTF8 refuses bytes whose meaning would have to be guessed.
func (s *section) checkUTF8() *diag.Diagnostic {
	text := s.text()
	if zero := strings.IndexByte(text, 0); zero >= 0 {
		return new(s.file.at(s.start+zero, diag.Diagnostic{
			Message:    "a zero byte is not text",
			Suggestion: "the file may be in UTF-32, or in UTF-16 without a byte order mark: " + saveAsUTF8,
		}))
	}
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
