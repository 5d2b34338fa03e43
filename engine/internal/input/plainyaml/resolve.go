package plainyaml

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// resolve gives a plain scalar its type in YAML 1.1. A timestamp stays a string.
func (r *reader) resolve(text string) value.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return value.NullValue
	case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return value.True
	case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return value.False
	}
	if c := text[0]; c-'0' > 9 && c != '-' && c != '+' && c != '.' {
		return value.OfString(text)
	}
	v, ok := numberOrString(text)
	if !ok {
		r.decline()
	}
	return v
}

// numberOrString resolves a scalar that starts as a number does.
func numberOrString(text string) (v value.Value, ok bool) {
	var heap *value.Arena
	unsigned := strings.TrimLeft(text, "+-")
	switch {
	case strings.EqualFold(unsigned, ".inf"), strings.EqualFold(unsigned, ".nan"):
		return v, false
	case strings.Trim(unsigned, "0123456789abcdefABCDEFxXoO_+-.") != "":
		return value.OfString(text), true
	case strings.Contains(text, "_"), strings.HasPrefix(unsigned, "0b"):
		return v, false
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return heap.Int(n), true
	} else if errors.Is(err, strconv.ErrRange) {
		return v, false
	}
	if f, isFloat := value.ParseFloat(text); isFloat {
		return heap.Float(f), f != 0 || !math.Signbit(f) // The library writes -0.
	}
	return value.OfString(text), true
}
