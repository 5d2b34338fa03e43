package files

import "strings"

// IsURL reports whether a path is a URL of HTTP or HTTPS.
func IsURL(path string) bool {
	return strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://")
}

// Redact drops the parts of a URL that may hold credentials. It leaves any other path as it is.
func Redact(path string) string {
	scheme, rest, isURL := strings.Cut(path, "://")
	if !isURL {
		return path
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
	return scheme + "://" + rest
}
