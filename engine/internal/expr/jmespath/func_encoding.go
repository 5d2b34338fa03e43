package jmespath

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"unsafe"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

var encodingFunctions = []*function{
	define("base64_decode", takes(aString), aString, base64Decode, "The text that padded, standard Base64 stands for."),
	define("base64_encode", takes(aString), aString, encodeWith(base64.StdEncoding.AppendEncode), "The string in padded, standard Base64."),
	define("md5", takes(aString), aString, encodeWith(appendMD5), "The MD5 hash of the string, in hexadecimal."),
	define("parse_json", takes(aString), anything, parseJSON, "The value that a JSON text stands for."),
	define("parse_yaml", takes(aString), anything, parseYAML, "The value that a YAML text stands for."),
	define("sha1", takes(aString), aString, encodeWith(appendSHA1), "The SHA-1 hash of the string, in hexadecimal."),
	define("sha256", takes(aString), aString, encodeWith(appendSHA256), "The SHA-256 hash of the string, in hexadecimal."),
	define("x509_decode", takes(aString), anObject, x509Decode, "The fields of an RSA certificate or certificate request in PEM form."),
}

// readOnly lends a string to a function that takes bytes and does not change them.
func readOnly(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func encodeWith(appendEncoded func(dst, src []byte) []byte) implementation {
	return func(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
		text := args[0].Str()
		if !m.Meter.Reserve(2*len(text)) || !m.Meter.Spend(16+len(text)/4) {
			return m.exceeded()
		}
		return m.keep(appendEncoded(m.Arena.Scratch(), readOnly(text)))
	}
}

func appendMD5(dst, src []byte) []byte {
	hash := md5.Sum(src)
	return hex.AppendEncode(dst, hash[:])
}

func appendSHA1(dst, src []byte) []byte {
	hash := sha1.Sum(src)
	return hex.AppendEncode(dst, hash[:])
}

func appendSHA256(dst, src []byte) []byte {
	hash := sha256.Sum256(src)
	return hex.AppendEncode(dst, hash[:])
}

func base64Decode(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	if !m.Meter.Reserve(len(args[0].Str())) {
		return m.exceeded()
	}
	buf, err := base64.StdEncoding.AppendDecode(m.Arena.Scratch(), readOnly(args[0].Str()))
	if err != nil {
		m.Arena.Keep(buf[:0])
		return c.fail("%w", err)
	}
	return m.keep(buf)
}

func parseJSON(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	// An item takes at least two bytes of text.
	if !m.reserve(int64(len(args[0].Str())) * itemBytes / 2) {
		return m.exceeded()
	}
	parsed, err := m.Arena.ParseString(args[0].Str())
	if err != nil {
		return c.fail("%w", err)
	}
	return parsed, nil
}

func parseYAML(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	parsed, err := ParseYAML(m, args[0].Str())
	switch {
	case m.Meter.Err() != nil:
		return m.exceeded()
	case err != nil:
		return c.fail("%w", err)
	}
	return parsed, nil
}

// ParseYAML reads one value, and charges the machine for it.
func ParseYAML(m *Machine, text string) (value.Value, error) {
	const startSteps, stepsPerByte, heapPerByte = 1000, 32, 24
	if length := int64(len(text)); !m.reserve(length*heapPerByte) || !m.spend(startSteps+length*stepsPerByte) {
		return m.exceeded()
	}
	parsed, err := source.ParseValue(text)
	if err != nil {
		return value.Value{}, err
	}
	// The result is on the heap, where the Meter sees it only as steps, and
	// aliases may have made it far larger than the text.
	if !m.Meter.Spend(value.Weight(parsed, budget.MaxRuleBytes)) {
		return m.exceeded()
	}
	return parsed.OrNull(), nil
}
