package decisionlog

import (
	"bytes"
	"encoding/json"
	"strings"
)

// encode returns one line of JSON, or nil.
func encode(value any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return nil
	}
	return line.Bytes()
}

const maxTextBytes = 4 << 10

// clip bounds a text, and lets go of the rest of it.
func clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
}
