package usage

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Route takes a POST of a [Pass], and answers with a [Report]. It has no secret.
const Route = "/top/v1"

// AccessKey is the key under which the Secret has an [Access], as JSON.
const AccessKey = "access-v1.json"

// SecretOf names the Secret of an installation. The right to get it is the right to read reports.
//
// The API server's proxy does not say who calls, and a user with a certificate has no token to show.
// So a reader proves the right by showing what only that right can read.
func SecretOf(namespace, name string) kube.Key {
	return kube.Key{Namespace: namespace, Name: name + "-top"}
}

// Access is all that a reader needs to ask.
type Access struct {
	Pass Pass `json:"pass"`
	// Service is the name for services/proxy, such as https:stile:443. It is set unless URL is.
	Service string `json:"service,omitempty"`
	URL     string `json:"url,omitempty"`
	// CABundle has the issuers of the certificate at URL, if they are not the system's.
	CABundle string `json:"caBundle,omitempty"`
}

// Pass opens [Route] and nothing else. It expires, so that taking the right away shuts a reader out.
type Pass struct {
	// Expires is in Unix seconds.
	Expires   int64  `json:"expires"`
	Signature string `json:"signature"`
}

// NewPass signs with the replicas' password, which the pass does not reveal.
func NewPass(password string, expires time.Time) Pass {
	mac := hmac.New(sha256.New, []byte(password))
	mac.Write([]byte("top until " + strconv.FormatInt(expires.Unix(), 10)))
	return Pass{Expires: expires.Unix(), Signature: hex.EncodeToString(mac.Sum(nil))}
}

// IsValid reports whether the pass was signed with the password, and has not expired.
func (p Pass) IsValid(password string, now time.Time) bool {
	want := NewPass(password, time.Unix(p.Expires, 0))
	return password != "" && now.Unix() < p.Expires && hmac.Equal([]byte(p.Signature), []byte(want.Signature))
}
