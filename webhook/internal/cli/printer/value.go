package printer

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// JSONValue formats a JSON value as `kyverno jp` does, with its keys in order.
// With unquoted, a string is given as it is.
func JSONValue(value []byte, compact, unquoted bool) (string, error) {
	var decoded any
	if err := decode.JSON(value, &decoded); err != nil {
		return "", err
	}
	if text, ok := decoded.(string); ok && unquoted {
		return text, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	if !compact {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(decoded)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// Verbatim writes text unchanged to a file or a pipe, where it is data. On a
// terminal each of its lines is made printable.
func Verbatim(out io.Writer, text string) error {
	if IsTerminal(out) {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = printable(line)
		}
		text = strings.Join(lines, "\n")
	}
	_, err := io.WriteString(out, text)
	return err
}
