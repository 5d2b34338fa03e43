package attestor

import (
	"cmp"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// OfPolicy reads an attestor of an ImageValidatingPolicy. Each of its expressions has been replaced by its value.
func OfPolicy(written value.Value, namespace string) (string, error) {
	b := builder{namespace: namespace}
	if notary := written.Get("notary"); !notary.IsNil() {
		b.set("isNotary", value.True)
		b.setCertificates(b.valueOrExpression(notary.Get("certs"), "value"), "")
		b.set("tsaChain", value.OfString(b.valueOrExpression(notary.Get("tsaCerts"), "value")))
		return b.done()
	}
	cosign := written.Get("cosign")
	switch key, certificate := cosign.Get("key"), cosign.Get("certificate"); {
	case !key.IsNil():
		b.setKey(cmp.Or(b.valueOrExpression(key, "data"), b.text(key, "kms")))
		b.setHash(b.text(key, "hashAlgorithm"))
	case !certificate.IsNil():
		b.setCertificates(b.valueOrExpression(certificate.Get("cert"), "value"), b.valueOrExpression(certificate.Get("certChain"), "value"))
	default:
		b.setIdentities(cosign.Get("keyless"))
	}
	b.copyTexts("annotations", cosign.Get("annotations"))
	b.setTrust(cosign)
	b.setSource(cosign.Get("source"))
	return b.done()
}

func (b *builder) valueOrExpression(holder value.Value, key string) string {
	return cmp.Or(b.restriction(holder, "expression"), b.text(holder, key))
}

// setIdentities lets a regular expression overrule the plain text, as cosign does.
func (b *builder) setIdentities(keyless value.Value) {
	b.set("isKeyless", value.True)
	b.copyText("roots", keyless, "roots")
	b.copyTexts("extensions", keyless.Get("additionalExtensions"))
	var identities []value.Value
	for _, written := range keyless.Get("identities").Items() {
		subject := cmp.Or(b.restriction(written, "subjectExpression"), b.text(written, "subjectRegExp"), exactly(b.text(written, "subject")))
		issuer := cmp.Or(b.text(written, "issuerRegExp"), exactly(b.text(written, "issuer")))
		i := identity{b.appendPattern(nil, subject), b.appendPattern(nil, issuer)}
		identities = append(identities, i.json())
	}
	b.set("identities", value.OfItems(identities))
}

func (b *builder) setTrust(cosign value.Value) {
	ctlog, tuf := cosign.Get("ctlog"), cosign.Get("tuf")
	b.copyText("rekorURL", ctlog, "url")
	b.copyText("rekorKey", ctlog, "rekorPubKey")
	b.set("ignoreTlog", ctlog.Get("insecureIgnoreTlog"))
	b.copyText("ctLogKey", ctlog, "ctLogPubKey")
	b.set("ignoreSCT", ctlog.Get("insecureIgnoreSCT"))
	b.copyText("tsaChain", ctlog, "tsaCertChain")
	b.set("trustedRoot", value.OfString(b.valueOrExpression(cosign.Get("trustedRoot"), "value")))
	b.copyText("tufMirror", tuf, "mirror")
	b.copyText("tufRoot", tuf.Get("root"), "data")
	b.copyText("tufRootPath", tuf.Get("root"), "path")
	if b.namespace != "" && tuf.At("root", "path").Str() != "" {
		b.fail("a namespaced policy cannot read a file: give the root as data")
	}
}

func (b *builder) setSource(source value.Value) {
	b.copyText("repository", source, "repository")
	b.copyText("tagPrefix", source, "tagPrefix")
	var secrets []value.Value
	for _, secret := range source.Get("PullSecrets").Items() {
		secrets = append(secrets, b.secret(b.text(secret, "name")))
	}
	b.set("secrets", value.OfItems(secrets))
}
