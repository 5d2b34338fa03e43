package attestor

import (
	"crypto/x509"
	"encoding/pem"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

const pemStart = "-----BEGIN"

// splitKeys gives each PEM block of text, or text itself if it has none.
func splitKeys(text string) (keys []string) {
	for _, block := range strings.Split(text, pemStart)[1:] {
		keys = append(keys, strings.TrimSpace(pemStart+block))
	}
	if keys == nil {
		return []string{text}
	}
	return keys
}

// CheckKeys warns of PEM that is no public key. Kyverno accepts such a policy, and then verifies nothing.
func CheckKeys(n cursor.Node) {
	text := n.String()
	if !strings.Contains(text, pemStart) || strings.Contains(text, "{{") {
		return
	}
	for _, key := range splitKeys(text) {
		block, _ := pem.Decode([]byte(key))
		switch {
		case block == nil:
			n.Warnf("this key is not whole PEM, so it verifies nothing").Suggest("keep its lines apart with |, from BEGIN to END")
		case strings.Contains(block.Type, "PRIVATE"):
			n.Warnf("this is a private key, which every reader of the policy can see").Suggest("replace the pair, and give the public key")
		case block.Type == "PUBLIC KEY":
			if _, err := x509.ParsePKIXPublicKey(block.Bytes); err != nil {
				n.Warnf("this key is damaged, so it verifies nothing").Suggest("copy it again")
			}
		}
	}
}
