package live

import (
	"regexp"
	"strings"
)

var (
	separator  = regexp.MustCompile(`(?m)^(?:---|\.\.\.)(?:[ \t]+\n?|\n|\z)|^%YAML .*\n`)
	nonComment = regexp.MustCompile(`(?m)^[ \t]*[^#\s]`)
)

// splitDocuments cuts a text at YAML's markers. Comments that stand alone go with the next document, or else the last.
func splitDocuments(text string) []string {
	var documents []string
	var comments string
	for _, part := range separator.Split(text, -1) {
		switch {
		case nonComment.MatchString(part):
			documents, comments = append(documents, comments+part), ""
		case strings.TrimSpace(part) != "":
			comments += strings.TrimSuffix(part, "\n") + "\n---\n"
		}
	}
	if comments != "" && len(documents) > 0 {
		documents[len(documents)-1] += "---\n" + strings.TrimSuffix(comments, "---\n")
	}
	return documents
}
