package quantity

import "time"

// ParseDuration is time.ParseDuration, which allocates an error for each text
// that it refuses, behind a check of the text's form.
func ParseDuration(s string) (time.Duration, bool) {
	if !hasDurationForm(s) {
		return 0, false
	}
	d, err := time.ParseDuration(s) // Only an overflow is left to fail.
	return d, err == nil
}

func hasDurationForm(s string) bool {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		s = s[1:]
	}
	if s == "0" {
		return true
	}
	for {
		var whole, fraction string
		if whole, s = cutDigits(s); s != "" && s[0] == '.' {
			fraction, s = cutDigits(s[1:])
		}
		if whole == "" && fraction == "" {
			return false
		}
		end := 0
		for end < len(s) && s[end] != '.' && s[end]-'0' > 9 {
			end++
		}
		switch s[:end] {
		case "ns", "us", "\u00b5s", "\u03bcs", "ms", "s", "m", "h":
		default:
			return false
		}
		if s = s[end:]; s == "" {
			return true
		}
	}
}
