package formats

import (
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
func WriteJSON(out io.Writer, document any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func writeObjects[T any](out io.Writer, encoding Encoding, objects []T) error {
	for i, object := range objects {
		text, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if encoding == AsJSON {
			text = append(text, '\n')
		} else if text, err = ToYAML(text); err != nil {
			return err
		} else if i > 0 {
			text = append([]byte("---\n"), text...)
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return nil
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
