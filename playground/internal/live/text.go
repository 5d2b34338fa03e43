package live

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// decode returns a file as the page's editor wants it: UTF-8, with "\n" and no
// byte order marks. What cannot be decoded becomes U+FFFD.
func decode(content []byte) string {
	decoded, _ := encodingOf(content).NewDecoder().Bytes(content) // These decoders replace, and never fail.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	return strings.ReplaceAll(strings.TrimLeft(text, "\uFEFF"), "\n\uFEFF", "\n")
}

// encodingOf goes by the byte order mark, or by the zero bytes of a first character that is ASCII.
func encodingOf(content []byte) encoding.Encoding {
	has := func(at int, want string) bool {
		return len(content) > at && bytes.HasPrefix(content[at:], []byte(want))
	}
	switch {
	case has(0, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has(2, "\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has(0, "\xFE\xFF"), has(0, "\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case has(0, "\xFF\xFE"), has(1, "\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF8
}
