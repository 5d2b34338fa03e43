package engine

import (
	"fmt"

	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

// DecodeText returns the text of a file as [ParseFile] reads it: in UTF-8, with
// "\n" for each line ending and without byte order marks. An error names the line.
func DecodeText(content []byte) (string, error) { return source.Text(content) }

// Suggest returns `did you mean "x"?` for the candidate that word is most likely
// a slip for, or "" if none is close.
func Suggest(word string, candidates []string) string {
	closest := diag.Closest(word, candidates)
	if closest == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", closest)
}
