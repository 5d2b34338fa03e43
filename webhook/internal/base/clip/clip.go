// Package clip bounds the text that goes into objects and reports.
package clip

import "strings"

// Message keeps a message small enough for a status.
func Message(message string) string {
	const most = 1024
	if len(message) <= most {
		return message
	}
	return strings.ToValidUTF8(message[:most], "") + "…"
}
