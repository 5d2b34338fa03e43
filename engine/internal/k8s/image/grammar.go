package image

import "strings"

const (
	maxPathLength = 255
	maxTagLength  = 128
)

func isDigit(c byte) bool        { return c-'0' <= 9 }
func isLowerOrDigit(c byte) bool { return c-'a' < 26 || isDigit(c) }
func isAlphanumeric(c byte) bool { return c-'A' < 26 || isLowerOrDigit(c) }
func isLowerHex(c byte) bool     { return c-'a' < 6 || isDigit(c) }
func isLabelByte(c byte) bool    { return isAlphanumeric(c) || c == '-' }
func isTagByte(c byte) bool      { return isLabelByte(c) || c == '_' || c == '.' }
func isIPv6Byte(c byte) bool     { return isLowerHex(c) || c-'A' < 6 || c == ':' }

// madeOf reports whether s has at least one byte, and only allowed ones.
func madeOf(s string, allowed func(byte) bool) bool {
	for i := range len(s) {
		if !allowed(s[i]) {
			return false
		}
	}
	return s != ""
}

func isDigest(s string) bool {
	algorithm, sum, _ := strings.Cut(s, ":")
	bits := 4 * len(sum)
	return (algorithm == "sha256" && bits == 256 || algorithm == "sha384" && bits == 384 ||
		algorithm == "sha512" && bits == 512) && madeOf(sum, isLowerHex)
}

func isTag(s string) bool {
	return len(s) <= maxTagLength && madeOf(s, isTagByte) && s[0] != '.' && s[0] != '-'
}

func isHostAndPort(s string) bool {
	if colon := strings.LastIndexByte(s, ':'); colon >= 0 && madeOf(s[colon+1:], isDigit) {
		s = s[:colon]
	}
	if len(s) > 2 && s[0] == '[' && s[len(s)-1] == ']' {
		return madeOf(s[1:len(s)-1], isIPv6Byte)
	}
	for label := range strings.SplitSeq(s, ".") {
		if !madeOf(label, isLabelByte) || label[0] == '-' || label[len(label)-1] == '-' {
			return false
		}
	}
	return true
}

// isPath accepts runs of lowercase letters and digits with one separator
// between each two.
func isPath(s string) bool {
	runEnd := 0
	for i := range len(s) {
		if !isLowerOrDigit(s[i]) {
			continue
		}
		if i > runEnd && (runEnd == 0 || !isSeparator(s[runEnd:i])) {
			return false
		}
		runEnd = i + 1
	}
	return s != "" && runEnd == len(s)
}

func isSeparator(s string) bool {
	return s == "/" || s == "." || s == "_" || s == "__" || strings.Trim(s, "-") == ""
}
