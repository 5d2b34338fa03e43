package jmespath

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"unsafe"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var encodingFunctions = []*function{
	define("base64_decode", takes(aString), aString, base64Decode, "The text that padded, standard Base64 stands for."),
	define("base64_encode", takes(aString), aString, encodeWith(base64.StdEncoding.AppendEncode), "The string in padded, standard Base64."),
	define("md5", takes(aString), aString, encodeWith(appendMD5), "The MD5 hash of the string, in hexadecimal."),
	define("parse_json", takes(aString), anything, parseJSON, "The value that a JSON text stands for."),
	define("parse_yaml", takes(aString), anything, parseYAML, "The value that the first document of a YAML text stands for."),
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
	switch {
	case err != nil:
		return c.fail("%w", err)
	case hasInfinity(parsed):
		return c.fail("a number is out of range")
	}
	return parsed, nil
}

// hasInfinity reports whether v holds a number such as 1e999, which no float can.
func hasInfinity(v value.Value) bool {
	for _, member := range v.Members() {
		if hasInfinity(member.Value) {
			return true
		}
	}
	return slices.ContainsFunc(v.Items(), hasInfinity) || (v.Kind() == value.Number && math.IsInf(v.Float(), 0))
}
