package admission

import "strings"

// stem cuts a kind or its plural down to what the two share, so NetworkPolicy
// and networkpolicies meet without discovery. That holds for every built-in
// kind, and is only a guess for a custom one. The case is left as it is.
func stem(name string) string {
	end := len(name)
	for end > 1 {
		if c := name[end-1] | 0x20; c != 's' && c != 'e' && c != 'i' && c != 'y' {
			break
		}
		end--
	}
	return name[:end]
}

// SameStem reports whether plural is the resource of kind.
func SameStem(plural, kind string) bool { return strings.EqualFold(stem(plural), stem(kind)) }

// KindKey is a hash that a kind shares with its plural.
type KindKey uint64

// KeyOfKind hashes a kind or its plural.
func KeyOfKind(name string) KindKey {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a
	key := KindKey(offset)
	for _, c := range []byte(stem(name)) {
		key = (key ^ KindKey(c|0x20)) * prime
	}
	return key
}

// Plural guesses a kind's resource the way that Kubernetes does by default.
func Plural(kind string) string {
	name := strings.ToLower(kind)
	switch {
	case name == "endpoints":
		return name
	case strings.HasSuffix(name, "s"):
		return name + "es"
	case strings.HasSuffix(name, "y") && len(name) > 1 && !strings.Contains("aeou", name[len(name)-2:len(name)-1]):
		return name[:len(name)-1] + "ies"
	}
	return name + "s"
}
