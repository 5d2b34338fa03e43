package attestor

import (
	"cmp"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// OfEntry reads an entry of an attestor set in verifyImages, whose variables have been substituted. It gives an
// attestor for each key. defaults has the type, the repository and the annotations of the item of verifyImages.
func OfEntry(entry, defaults value.Value, namespace string) (attestors []string, err error) {
	common := builder{namespace: namespace}
	common.set("isNotary", value.OfBool(defaults.Get("type").Str() == "Notary"))
	common.set("repository", value.OfString(cmp.Or(common.text(entry, "repository"), common.text(defaults, "repository"))))
	common.copyTexts("annotations", cmp.Or(entry.Get("annotations"), defaults.Get("annotations")))
	keys, certificates, keyless := entry.Get("keys"), entry.Get("certificates"), entry.Get("keyless")
	common.setHash(cmp.Or(common.text(keys, "signatureAlgorithm"), common.text(entry, "signatureAlgorithm")))
	common.setLogs(cmp.Or(keys, certificates, keyless))
	if keys.IsNil() {
		if keyless.IsNil() {
			common.setCertificates(common.restriction(certificates, "cert"), common.restriction(certificates, "certChain"))
		} else {
			common.setKeyless(keyless)
		}
		text, err := common.done()
		return []string{text}, err
	}
	for _, key := range splitKeys(common.keyOf(keys)) {
		b := common
		b.setKey(key)
		text, err := b.done()
		if err != nil {
			return nil, err
		}
		attestors = append(attestors, text)
	}
	return attestors, nil
}

// MostBytes is about the most that [OfEntry] can give: each key is joined to all the rest of its entry.
func MostBytes(entry, defaults value.Value) int {
	const limit = 1 << 30
	keys := entry.At("keys", "publicKeys").Str()
	rest := max(value.Weight(entry, limit)+value.Weight(defaults, limit)-len(keys), 0)
	return int(min(int64(len(keys))+int64(rest)*int64(max(strings.Count(keys, pemStart), 1)), limit))
}

func (b *builder) keyOf(keys value.Value) string {
	if secret := keys.Get("secret"); secret.Len() > 0 && !keys.Get("publicKeys").Exists() {
		return "k8s://" + b.text(secret, "namespace") + "/" + b.text(secret, "name")
	}
	return cmp.Or(b.restriction(keys, "publicKeys"), b.text(keys, "kms"))
}

func (b *builder) setLogs(signer value.Value) {
	rekor, ctlog := signer.Get("rekor"), signer.Get("ctlog")
	b.copyText("rekorURL", rekor, "url")
	b.copyRestriction("rekorKey", rekor, "pubkey")
	b.set("ignoreTlog", rekor.Get("ignoreTlog"))
	b.copyRestriction("ctLogKey", ctlog, "pubkey")
	b.set("ignoreSCT", ctlog.Get("ignoreSCT"))
	b.copyRestriction("tsaChain", ctlog, "tsaCertChain")
}

func (b *builder) setKeyless(keyless value.Value) {
	b.set("isKeyless", value.True)
	b.copyRestriction("roots", keyless, "roots")
	b.copyTexts("extensions", keyless.Get("additionalExtensions"))
	var i identity
	i.subjects = b.appendPattern(i.subjects, like(b.restriction(keyless, "subject")))
	i.subjects = b.appendPattern(i.subjects, b.restriction(keyless, "subjectRegExp"))
	i.issuers = b.appendPattern(i.issuers, like(b.restriction(keyless, "issuer")))
	i.issuers = b.appendPattern(i.issuers, b.restriction(keyless, "issuerRegExp"))
	if i.subjects != nil || i.issuers != nil {
		b.set("identities", value.OfItems([]value.Value{i.json()}))
	}
}
