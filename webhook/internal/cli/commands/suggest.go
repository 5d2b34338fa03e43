package commands

import "github.com/stile-policy/stile/webhook/internal/input/decode"

func withSuggestion(message, word string, known []string) string {
	if suggestion := decode.Suggest(word, known); suggestion != "" {
		return message + " (" + suggestion + ")"
	}
	return message
}
