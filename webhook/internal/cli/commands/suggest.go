package commands

import "github.com/stile-policy/stile/engine"

func withSuggestion(message, word string, known []string) string {
	if suggestion := engine.Suggest(word, known); suggestion != "" {
		return message + " (" + suggestion + ")"
	}
	return message
}
