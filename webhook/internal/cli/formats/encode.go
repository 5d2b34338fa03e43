package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Encoding is how Kubernetes objects are written.
type Encoding uint8

// The encodings.
const (
	AsYAML Encoding = iota // a stream of documents
	AsJSON                 // one object to a line
)

// WriteJSON writes a command's output: indented, and with <, > and & as they are.
func WriteJSON(out io.Writer, document any) error { return indenting(out, "").Encode(document) }

func indenting(out io.Writer, prefix string) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetIndent(prefix, "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}

func indentedJSON(value any, prefix string) ([]byte, error) {
	var text bytes.Buffer
	err := indenting(&text, prefix).Encode(value)
	return text.Bytes(), err
}

func (e Encoding) encode(object any) ([]byte, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	if e == AsJSON {
		return append(text, '\n'), nil
	}
	return ToYAML(text)
}

// separator stands between two objects.
func (e Encoding) separator() string {
	if e == AsJSON {
		return ""
	}
	return "---\n"
}

func (e Encoding) write(out io.Writer, object any) error {
	text, err := e.encode(object)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}

// ToYAML converts compact JSON. It first escapes the characters that JSON allows
// in a string and YAML does not.
func ToYAML(object []byte) ([]byte, error) {
	var escaped []byte
	for _, r := range string(object) {
		if unicode.IsControl(r) || r == 0x2028 || r == 0x2029 || r == 0xFFFE || r == 0xFFFF {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return yaml.JSONToYAML(escaped)
}
