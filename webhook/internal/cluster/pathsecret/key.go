// Package pathsecret keeps the secret that starts each registered path, so that
// whoever only reaches the port gets no answer.
//
// A replica takes the secret that the Secret has now, and those that the webhook
// configurations have. So it can never lock the API server out, and a rotation is
// only a new Secret: the leader registers its path once every replica takes it.
package pathsecret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

// key is the Secret's data. What is made from it does not reveal it, which matters
// because the API server quotes the path to users when a call fails.
type key []byte

const keyBytes = 32

func newKey() key {
	k := make(key, keyBytes)
	_, _ = rand.Read(k) // It never fails.
	return k
}

func (k key) derive(purpose string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// prefix is the first step of each path. The API server takes only steps that are DNS names.
func (k key) prefix() string { return marker + k.derive("path") }

// password is what the replicas show each other. It is in no URL.
func (k key) password() string { return k.derive("replicas") }

const marker = "/secret-"

var prefixPattern = regexp.MustCompile(marker + `[0-9a-f]{32}`)

// Redact hides the secret of each path in a text.
func Redact(text string) string {
	return prefixPattern.ReplaceAllLiteralString(text, marker+"HIDDEN")
}
