//go:build e2e && linux

package images

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/notarysigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

// comparison is a policy, and what Stile must say of some Pods, as "IMAGE=STATUS" with spaces between.
// An IMAGE is a tag of the legacy shelf, or "bundle." and a tag of the other. "@" after it adds the digest, "!" puts that in the tag's place, and
// "+" joins a Pod's images.
type comparison struct{ name, policy, want string }

// stockroom has what the comparisons ask about.
type stockroom struct {
	keyring
	legacy, bundle shelf
	sigstore       *cosignsigner.Sigstore
	// certificate and notary are quoted PEM.
	certificate, notary string
}

const releaser, issuer = "release@example.com", "https://id.example.com"

func newStockroom(t *testing.T) stockroom {
	// Notary's signatures go to the registry without the referrers API, since the other would list them under their config's type.
	keys, registry, withAPI := newKeyring(t), testregistry.Start(t, testregistry.Options{}), testregistry.Start(t, testregistry.Options{HasReferrersAPI: true})
	r := stockroom{keyring: keys, legacy: keys.stock(t, registry, false), bundle: keys.stock(t, withAPI, true), sigstore: cosignsigner.NewSigstore(t)}
	s, legacy := r.legacy, cosignsigner.Options{Layout: cosignsigner.Legacy}
	s.sign("sign", s.push("both"))
	s.sign("sign", s.digests["both"], "--key=theirs.key")
	s.attest(s.push("mixed"), "clean")
	s.attest(s.digests["mixed"], "flawed")
	s.copySignature(s.digests["signed"], s.push("copied"))
	s.digests["index"] = registry.PushIndex("legacy:index", "linux/arm64", "linux/amd64")
	s.sign("sign", s.digests["index"])

	keyless, notary := r.sigstore.Keyless(t, cosignsigner.Identity{Subject: releaser, Issuer: issuer}), notarysigner.New(t)
	keyless.Sign(t, s.push("keyless"), legacy)
	keyless.Sign(t, s.push("apart"), cosignsigner.Options{Layout: cosignsigner.Legacy, Repository: registry.Host + "/signatures"})
	r.sigstore.Keyless(t, cosignsigner.Identity{Subject: "other@example.com", Issuer: issuer}).Sign(t, s.push("stranger"), legacy)
	notary.Sign(registry, s.push("notary"))
	notary.Attest(registry, s.digests["notary"], "sbom/example", `{"critical": 0}`)
	r.certificate, r.notary = strconv.Quote(keyless.Certificate), strconv.Quote(notary.Authority)
	return r
}

func (r stockroom) images(names string) (images []string) {
	for name := range strings.SplitSeq(names, "+") {
		from := r.legacy
		name, isBundle := strings.CutPrefix(name, "bundle.")
		if isBundle {
			from = r.bundle
		}
		tag, isPinned := strings.CutSuffix(name, "@")
		tag, isBare := strings.CutSuffix(tag, "!")
		switch {
		case isPinned:
			images = append(images, from.pinned(tag))
		case isBare:
			images = append(images, from.digests[tag].String())
		default:
			images = append(images, from.image(tag))
		}
	}
	return images
}

func keylessEntry(s *cosignsigner.Sigstore, identity string) string {
	return fmt.Sprintf(`{keyless: {%s, roots: %q, rekor: {url: "https://rekor.test", pubkey: %q}, ctlog: {pubkey: %q}}}`, identity, s.Roots, s.RekorKey, s.CTLogKey)
}

func keylessAttestor(s *cosignsigner.Sigstore) string {
	return fmt.Sprintf(`{name: a, cosign: {keyless: {identities: [{subject: %q, issuer: %q}]}, trustedRoot: {value: %q}}}`, releaser, issuer, s.TrustedRoot)
}

func (r stockroom) classicComparisons() (all []comparison) {
	addRule := func(name, rule, want string) {
		all = append(all, comparison{name, classicPolicy(name, "background: false,", rule), want})
	}
	add := func(name, fields, want string) { addRule(name, verifying(fields), want) }
	ours, theirs := keyEntry(r.ours), keyEntry(r.theirs)
	twoKeys, byUs := keyEntry(strings.TrimSuffix(r.ours, `"`)+r.theirs[1:]), attestors(ours)
	with := func(field, entry string) string { return "{" + field + ", " + entry[1:] }
	set := func(count int, entries ...string) string {
		return fmt.Sprintf("{count: %d, entries: [%s]}", count, strings.Join(entries, ", "))
	}
	certificates := func(fields string) string { return `{certificates: {` + fields + `, ` + noLogs + `}}` }
	chain, otherChain := "certChain: "+strconv.Quote(r.sigstore.Roots), "certChain: "+r.notary
	elsewhere := `repository: "` + r.legacy.registry.Host + `/signatures"`

	add("key", byUs, "signed=pass signed@=pass signed!=pass index=pass both=pass unsigned=fail foreign=fail copied=fail clean=fail absent=fail "+
		"signed+both=pass signed+unsigned=fail bundle.signed=pass bundle.foreign=fail bundle.unsigned=fail bundle.clean=fail")
	add("all-entries", attestors(ours, theirs), "both=pass signed=fail foreign=fail")
	add("count-1", "attestors: ["+set(1, ours, theirs)+"]", "signed=pass foreign=pass unsigned=fail")
	add("count-2", "attestors: ["+set(2, ours, theirs, certificates(chain))+"]", "both=pass signed=fail keyless=fail")
	add("two-sets", "attestors: ["+set(1, ours)+", "+set(1, theirs)+"]", "both=pass signed=fail foreign=fail")
	add("nested", attestors(ours, "{attestor: "+set(1, certificates(chain), theirs)+"}"), "both=pass signed=fail foreign=fail")
	add("nested-count", "attestors: ["+set(1, certificates(chain), "{attestor: "+set(2, ours, theirs)+"}")+"]", "both=pass keyless=pass signed=fail")
	add("pem-all", attestors(twoKeys), "both=pass signed=fail foreign=fail")
	add("pem-any", "attestors: ["+set(1, twoKeys)+"]", "signed=pass foreign=pass unsigned=fail")
	addRule("two-checks", `verifyImages: [{imageReferences: ["*"], `+byUs+`}, {imageReferences: ["*"], `+attestors(theirs)+`}]`, "both=pass signed=fail foreign=fail")
	add("annotation", attestors(with("annotations: {stage: prod}", ours)), "signed=pass both=fail")
	add("other-annotation", attestors(with("annotations: {stage: test}", ours)), "signed=fail")
	add("sha512", attestors(with("signatureAlgorithm: sha512", ours)), "signed=fail")
	add("key-sha512", attestors(keyEntry(r.ours+", signatureAlgorithm: sha512")), "signed=fail")
	add("certificate", attestors(certificates("cert: "+r.certificate)), "keyless=pass stranger=fail signed=fail apart=fail")
	add("chain", attestors(certificates(chain)), "keyless=pass stranger=pass signed=fail")
	add("certificate-and-chain", attestors(certificates("cert: "+r.certificate+", "+chain)), "keyless=pass stranger=fail")
	add("other-chain", attestors(certificates(otherChain)), "keyless=fail")
	add("repository", elsewhere+", "+attestors(certificates(chain)), "apart=pass keyless=fail")
	add("entry-repository", attestors(with(elsewhere, certificates(chain))), "apart=pass keyless=fail")
	add("keyless", attestors(keylessEntry(r.sigstore, `subject: "release@*", issuer: "`+issuer+`"`)), "keyless=pass stranger=fail signed=fail")
	add("keyless-regexp", attestors(keylessEntry(r.sigstore, `subjectRegExp: "^release@", issuerRegExp: example`)), "keyless=pass stranger=fail")
	add("other-issuer", attestors(keylessEntry(r.sigstore, `subject: "*", issuer: "https://other.test"`)), "keyless=fail")
	byNotary := attestors(`{certificates: {cert: ` + r.notary + `}}`)
	add("notary", "type: Notary, "+byNotary, "notary=pass unsigned=fail signed=fail")
	add("notary-attestation", "type: Notary, attestations: [{type: sbom/example, "+byNotary+", "+isClean+"}]", "notary=pass unsigned=fail")

	add("attestation", scanned(byUs), "clean=pass flawed=pass signed=fail unsigned=fail bundle.clean=pass")
	add("foreign-attestation", scanned(attestors(theirs)), "clean=fail")
	add("attestation-count", scanned("attestors: ["+set(1, theirs, ours)+"]"), "clean=pass unsigned=fail")
	add("other-type", `attestations: [{type: "https://example.com/other", `+byUs+`}]`, "clean=fail")
	add("conditions", scanned(byUs+", "+isClean), "clean=pass flawed=fail mixed=fail bundle.flawed=fail")
	add("any-condition", scanned(byUs+`, conditions: [{any: [{key: "{{ critical }}", operator: GreaterThan, value: 1}, {key: "{{ scanner.name }}", operator: Equals, value: b}]}]`), "clean=fail flawed=pass")
	add("absent-field", scanned(byUs+`, conditions: [{all: [{key: "{{ absent }}", operator: Equals, value: 0}]}]`), "clean=fail")
	add("deny", scanned(byUs)+`, validate: {message: flawed, deny: {conditions: {any: [{key: "{{ scan.critical }}", operator: GreaterThan, value: 0}]}}}`, "clean=pass flawed=fail")
	add("signed-and-attested", byUs+", "+scanned(byUs), "clean=fail signed=fail")

	add("skip", `skipImageReferences: ["*:unsigned*"], `+byUs, "unsigned=skip signed=pass foreign=fail unsigned+signed=pass unsigned+foreign=fail")
	addRule("unmatched", `verifyImages: [{imageReferences: ["*:signed*"], `+byUs+`}]`, "unsigned=none signed+unsigned=pass")
	add("no-mutation", "mutateDigest: false, "+byUs, "signed=fail signed@=pass unsigned@=fail")
	add("no-digest", "mutateDigest: false, verifyDigest: false, "+byUs, "signed=pass unsigned=fail")
	add("not-required", "required: false, "+byUs, "signed=pass unsigned=fail")
	add("only-pins", "required: false", "unsigned=pass unsigned@=pass")
	add("only-digest", "required: false, mutateDigest: false", "unsigned=fail unsigned@=pass")
	add("only-required", "required: true", "unsigned@=fail")
	addRule("older-image", `verifyImages: [{image: "127.0.0.1:*", `+byUs+`}]`, "signed=pass unsigned=fail")
	add("older-key", "key: "+r.ours, "unsigned=fail")
	add("older-annotations", "annotations: {stage: prod}, "+byUs, "signed=pass both=fail")
	add("older-type", `attestations: [{predicateType: "`+cosignScanType+`", `+byUs+`, `+isClean+`}]`, "clean=pass flawed=fail")
	addRule("extractor", `imageExtractors: {Pod: [{path: "/spec/containers/*", value: image, key: name}]}, `+verifying(byUs), "signed=pass unsigned=fail")
	addRule("extractor-path", `imageExtractors: {Pod: [{name: all, path: "/spec/containers/*/image"}]}, `+verifying(byUs), "signed=pass unsigned=fail")
	addRule("variable", `context: [{name: key, variable: {value: `+r.ours+`}}], `+verifying(attestors(keyEntry(`"{{ key }}"`))), "signed=pass foreign=fail")
	addRule(dataPolicy, `context: [{name: data, imageRegistry: {reference: "{{ request.object.spec.containers[0].image }}"}}],
		validate: {message: "{{ to_string(data) }}", deny: {conditions: {all: [{key: "{{ length(data) }}", operator: GreaterThan, value: 0}]}}}`,
		"signed=fail signed@=fail signed!=fail index=fail index@=fail absent=error")
	return all
}

// dataPolicy has imageRegistry's data as its message.
const dataPolicy = "data"

func (r stockroom) celComparisons() (all []comparison) {
	a, b := keyAttestor("a", r.ours), keyAttestor("b", r.theirs)
	add := func(name, spec, attestors, expression, want string) {
		all = append(all, comparison{name, imagePolicy(name, spec, attestors, expression), want})
	}
	const (
		signed   = `images.containers.all(i, verifyImageSignatures(i, [attestors.a]) > 0)`
		optional = "validationConfigurations: {required: false},"
	)
	add("cel-key", "", a, signed, "signed@=pass index@=pass signed=pass unsigned@=fail foreign@=fail copied@=fail clean@=fail signed@+unsigned@=fail "+
		"bundle.signed@=pass bundle.foreign@=fail bundle.unsigned@=fail bundle.clean@=fail")
	add("cel-count", "", a+", "+b, `verifyImageSignatures(images.containers[0], [attestors.a, attestors.b]) == 2`, "both@=pass signed@=fail")
	add("cel-expression", `variables: [{name: key, expression: `+strconv.Quote(r.ours)+`}],`,
		`{name: a, cosign: {key: {expression: variables.key}, `+noLogsCEL+`}}`, signed, "signed@=pass foreign@=fail")
	add("cel-annotation", "", strings.Replace(a, "cosign: {", "cosign: {annotations: {stage: prod}, ", 1), signed, "signed@=pass both@=fail bundle.signed@=pass")
	certificate := `{name: a, cosign: {certificate: {cert: {value: ` + r.certificate + `}}, ` + noLogsCEL
	add("cel-certificate", "", certificate+`}}`, signed, "keyless@=pass stranger@=fail")
	add("cel-source", "", certificate+`, source: {repository: "`+r.legacy.registry.Host+`/signatures"}}}`, signed, "apart@=pass keyless@=fail")
	add("cel-notary", "", `{name: a, notary: {certs: {value: `+r.notary+`}}}`, signed, "notary@=pass unsigned@=fail")
	add("cel-attestation", "", a, allClean, "clean@=pass flawed@=fail signed@=fail bundle.clean@=pass bundle.flawed@=fail")
	add("cel-unverified-payload", optional, a, `extractPayload(images.containers[0], attestations.scan) != null`, "clean@=error")
	add("cel-glob", `matchImageReferences: [{glob: "*:signed*"}],`, a, signed, "signed@+unsigned@=pass")
	add("cel-reference", `matchImageReferences: [{expression: "ref.contains('signed')"}],`, a, signed, "signed@+foreign@=pass unsigned@=fail")
	add("cel-images", `images: [{name: first, expression: "[object.spec.containers[0].image]"}],`, a,
		`images.first.all(i, verifyImageSignatures(i, [attestors.a]) > 0)`, "signed@=pass unsigned@=fail")
	add("cel-no-mutation", "validationConfigurations: {mutateDigest: false},", a, signed, "signed=fail signed@=pass")
	add("cel-no-digest", "validationConfigurations: {mutateDigest: false, verifyDigest: false},", a, signed, "signed=pass unsigned=fail")
	add("cel-required", "", a, "true", "signed@=fail")
	add("cel-not-required", optional, a, "true", "unsigned@=pass")
	add("cel-data", optional, a, `getImageData(images.containers[0]).config.os == "linux"`, "signed@=pass")
	for i, expression := range []string{
		`d.Digest == "` + r.legacy.digests["signed"].DigestStr() + `" && d.ImageDescriptor.ImageReference.Repository == "legacy" && d.Tag == ""`,
		`d.ConfigData.OS == "linux" && d.ConfigData.Config.User == "" && d.ConfigData.Config.Labels.size() == 0 && d.ConfigData.History[0].CreatedBy == "random"`,
		`d.Manifest.SchemaVersion == 2 && d.Manifest.Layers.all(l, l.Size > 0 && l.Digest.Algorithm == "sha256") && d.ConfigData.RootFS.DiffIDs[0].Hex.size() == 64`,
		`d.Manifest.Layers[0].Size + 1 > 1`,
	} {
		add(fmt.Sprint("cel-go-data-", i), optional, a, `[getImageData(images.containers[0])].all(d, `+expression+`)`, "signed@=pass")
	}
	return all
}

func (r stockroom) metadataComparisons() (all []comparison) {
	image, index := r.legacy.digests["signed"], r.legacy.digests["index"]
	for i, field := range [][2]string{
		{`m.registry == "` + image.RegistryStr() + `" && m.repository == "` + r.legacy.repository + `" && m.image == object.spec.containers[0].image`, "signed=pass absent=error"},
		{`m.tag == "signed" && m.identifier == "signed"`, "signed=pass"},
		{`m.digest == "` + image.DigestStr() + `"`, "signed=pass signed@=pass"},
		{`m.resolvedImage == "` + r.legacy.pinned("signed") + `"`, "signed=pass signed@=fail"},
		{`m.resolvedImage == "` + image.String() + `" && m.identifier == m.digest && !has(m.tag) && !has(m.imageIndex)`, "signed@=pass signed=fail"},
		{`m.config.architecture == "amd64" && m.manifest.layers.size() > 0 && m.manifest.schemaVersion == 2`, "signed=pass index=pass"},
		{`m.imageIndex.manifests.size() == 2 && m.digest == "` + index.DigestStr() + `"`, "index=pass"},
	} {
		name := fmt.Sprint("metadata-", i)
		all = append(all, comparison{name, celPolicy("ValidatingPolicy", name, "", `[image.GetMetadata(object.spec.containers[0].image)].all(m, `+field[0]+`)`), field[1]})
	}
	return all
}
