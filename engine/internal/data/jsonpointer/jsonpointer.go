// Package jsonpointer escapes the tokens of JSON Pointers (RFC 6901). It appends
// to the caller's buffer, which libraries do not, so that a request allocates nothing.
package jsonpointer

import "strings"

// AppendToken appends "/" and the escaped key.
func AppendToken(dst []byte, key string) []byte {
	plain := 0
	for plain < len(key) && key[plain] != '~' && key[plain] != '/' {
		plain++
	}
	dst = append(append(dst, '/'), key[:plain]...)
	for i := plain; i < len(key); i++ {
		switch c := key[i]; c {
		case '~':
			dst = append(dst, "~0"...)
		case '/':
			dst = append(dst, "~1"...)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// AppendUnescaped appends text with "~" for "~0" and "/" for "~1".
func AppendUnescaped(dst []byte, text string) []byte {
	if strings.IndexByte(text, '~') < 0 {
		return append(dst, text...)
	}
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '~' && i+1 < len(text) && text[i+1]-'0' <= 1 {
			i++
			c = "~/"[text[i]-'0']
		}
		dst = append(dst, c)
	}
	return dst
}

// Unescape returns the key that a token names.
func Unescape(token string) string { return string(AppendUnescaped(nil, token)) }
