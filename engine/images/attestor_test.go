package images_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
)

func questionOf(t *testing.T, policy string) engine.ImageQuery {
	r := newRegistry(t)
	r.apply(policy, pod("a.example/app@"+signed))
	require.Len(t, r.asked(engine.AskSignatures), 1, policy)
	return r.asked(engine.AskSignatures)[0]
}

func withEntry(entry string) string { return classic("", verifying(signedBy(entry))) }

func withAttestor(attestor string) string {
	return imagePolicy("attestors: [{name: a, "+attestor+"}],", allSigned)
}

func TestEveryFieldOfAnAttestorReachesTheHost(t *testing.T) {
	texts := map[string]string{"a": "b"}
	secret := images.SecretName{Namespace: "keys", Name: "k"}
	for policy, want := range map[string]images.Attestor{
		withEntry(`{signatureAlgorithm: sha384, repository: r, annotations: {a: b}, keys: {publicKeys: "k8s://keys/k", kms: "",
  rekor: {url: u, pubkey: p, ignoreTlog: true}, ctlog: {ignoreSCT: true, pubkey: c, tsaCertChain: t}}}`): {
			KeySecret: secret, Hash: "sha384", Repository: "r", Annotations: texts,
			RekorURL: "u", RekorKey: "p", IgnoreTlog: true, IgnoreSCT: true, CTLogKey: "c", TSAChain: "t",
		},
		withEntry(`{signatureAlgorithm: sha384, keys: {secret: {namespace: keys, name: k}, signatureAlgorithm: sha512}}`): {KeySecret: secret, Hash: "sha512"},
		withEntry(`{keys: {kms: "awskms:///alias/a"}}`):                                                                   {KMS: "awskms:///alias/a"},
		namespaced(withEntry(`{keys: {secret: {name: k}}}`)):                                                              {KeySecret: images.SecretName{Namespace: "shop", Name: "k"}},
		withEntry(`{keyless: {roots: r, subject: "a.*?", subjectRegExp: s, issuer: i, issuerRegExp: j, additionalExtensions: {a: b}}}`): {
			IsKeyless: true, Roots: "r", Extensions: texts,
			Identities: []images.Identity{{Subjects: []string{`(?s)^a\..*.$`, "s"}, Issuers: []string{`(?s)^i$`, "j"}}},
		},
		classic("", verifying("type: Notary, repository: r, annotations: {a: b}, "+signedBy("{certificates: {cert: c, certChain: d}}"))): {
			IsNotary: true, Repository: "r", Annotations: texts, Certificate: "c", CertificateChain: "d",
		},
		classic("", verifying("issuer: i, subject: s, roots: r")): {
			IsKeyless: true, Roots: "r", Identities: []images.Identity{{Subjects: []string{`(?s)^s$`}, Issuers: []string{`(?s)^i$`}}},
		},
		withAttestor(`notary: {certs: {value: c}, tsaCerts: {expression: "'t'"}}`):                {IsNotary: true, Certificate: "c", TSAChain: "t"},
		withAttestor(`cosign: {certificate: {cert: {value: c}, certChain: {expression: "'d'"}}}`): {Certificate: "c", CertificateChain: "d"},
		withAttestor(`cosign: {key: {kms: "gcpkms://k", hashAlgorithm: SHA512}, annotations: {a: b}, trustedRoot: {value: "{}"},
  source: {repository: r, tagPrefix: x, PullSecrets: [{name: s}]}, tuf: {mirror: m, root: {path: f, data: d}},
  ctlog: {url: u, rekorPubKey: p, ctLogPubKey: c, tsaCertChain: t, insecureIgnoreTlog: true, insecureIgnoreSCT: true}}`): {
			KMS: "gcpkms://k", Hash: "sha512", Annotations: texts, TrustedRoot: "{}", Repository: "r", TagPrefix: "x", Secrets: []images.SecretName{{Name: "s"}},
			TUFMirror: "m", TUFRootPath: "f", TUFRoot: "d", RekorURL: "u", RekorKey: "p", CTLogKey: "c", TSAChain: "t", IgnoreTlog: true, IgnoreSCT: true,
		},
		withAttestor(`cosign: {keyless: {roots: r, identities: [{subject: "a*", issuerRegExp: j}, {subjectExpression: "object.metadata.name", issuer: i}]}}`): {
			IsKeyless: true, Roots: "r",
			Identities: []images.Identity{{Subjects: []string{`(?s)^a\*$`}, Issuers: []string{"j"}}, {Subjects: []string{"web"}, Issuers: []string{`(?s)^i$`}}},
		},
	} {
		assert.Equal(t, want, attestorIn(t, questionOf(t, policy)), policy)
	}
}

func TestANamespacedPolicyHasOnlyItsOwnCredentials(t *testing.T) {
	const credentials = "{secrets: [pull], providers: [amazon], allowInsecureRegistry: true},"
	for _, policy := range []string{classic("", verifying("imageRegistryCredentials: "+credentials+signedBy(keys("A")))), imagePolicy("credentials: "+credentials, allSigned)} {
		var ofCluster, ofTenant images.Credentials
		decodeStrictly(t, questionOf(t, policy).Credentials, &ofCluster)
		decodeStrictly(t, questionOf(t, namespaced(policy)).Credentials, &ofTenant)
		assert.Equal(t, images.Credentials{Secrets: []images.SecretName{{Name: "pull"}}, Providers: []string{"amazon"}, AllowInsecure: true}, ofCluster)
		assert.Equal(t, images.Credentials{Secrets: []images.SecretName{{Namespace: "shop", Name: "pull"}}, AllowInsecure: true}, ofTenant)
	}
	fromRequest := namespaced(withEntry(`{keys: {secret: {namespace: "{{ request.name }}", name: k}}}`))
	assert.Contains(t, said(newRegistry(t).apply(fromRequest, pod("a.example/app:signed"))), "not in the policy's own namespace")
	assert.True(t, questionOf(t, classic("", verifying("useCache: false, "+signedBy(keys("A"))))).SkipsCache)
}

func TestABadImagePolicyNamesItsFault(t *testing.T) {
	for policy, want := range map[string]string{
		classic("", "verifyImages: [{attestors: []}]"):               `needs "imageReferences"`,
		classic("", "verifyImages: [null]"):                          "needs",
		classic("", "verifyImages: {a: b}"):                          "must be a list",
		classic("", verifying("attestors: [{count: 1}]")):            `needs "entries"`,
		classic("", verifying("attestations: [{name: a}]")):          `needs "type"`,
		classic("", verifying("type: Notary, "+signedBy(keys("A")))): "verified with certificates",
		withEntry("{}"):                                                            "needs one of keys",
		withEntry("{keys: {}}"):                                                    "a key must be in PEM",
		withEntry("{keys: {publicKey: a}}"):                                        `did you mean "publicKeys"?`,
		withEntry("{keys: {publicKeys: /etc/key}}"):                                "a key must be in PEM",
		withEntry("{keys: {secret: {namespace: a, name: ../b}}}"):                  "not the name of a Secret",
		withEntry("{certificates: {}}"):                                            "no certificate",
		withEntry("{keyless: {subjectRegExp: '('}}"):                               "missing closing )",
		withEntry("{signatureAlgorithm: md5, keys: {kms: 'gcpkms://k'}}"):          "md5",
		namespaced(withEntry("{keys: {kms: 'gcpkms://k'}}")):                       "cannot use a KMS",
		namespaced(withEntry("{keys: {publicKeys: 'k8s://other/k'}}")):             "not in the policy's own namespace",
		namespaced(imagePolicy("credentials: {secrets: [other/pull]},")):           "not in the policy's own namespace",
		namespaced(withAttestor("cosign: {keyless: {}, tuf: {root: {path: /f}}}")): "cannot read a file",
		imagePolicy("variables: [{name: v, expression: ref}],"):                    "undeclared reference to 'ref'",
		withAttestor("cosign: {}"):                                                 "needs one of key",
		withAttestor("cosign: {key: {date: a}}"):                                   `did you mean "data"?`,
		withAttestor("cosign: {keyless: {identities: [a]}}"):                       "must be an object",
		withAttestor("notary: {}"):                                                 "no certificate",
		withAttestor("notary: {certs: {value: c}}}, {name: a, notary: {}"):         `already named "a"`,
		imagePolicy("matchImageReferences: [{glob: '{a'}],"):                       "not closed",
	} {
		assert.ErrorContains(t, problemOf(policy), want, policy)
	}
}

func TestAnAttestationWithoutAttestorsMustStillBeSigned(t *testing.T) {
	r := newRegistry(t)
	r.apply(classic("", verifying("repository: r, attestations: [{type: scan}]")), pod("a.example/app@"+signed))
	assert.Equal(t, images.Attestor{IsKeyless: true, Repository: "r"}, attestorIn(t, r.asked(engine.AskAttestations)[0]))
}

func TestAPolicyThatCanVerifyNothingGetsAWarning(t *testing.T) {
	inPEM := func(kind, body string) string {
		return `"-----BEGIN ` + kind + `-----\n` + body + `\n-----END ` + kind + `-----"`
	}
	for policy, want := range map[string]string{
		withEntry(keys("PUBLIC KEY----- AAAA")):                                        "not whole PEM",
		withEntry("{keys: {publicKeys: " + inPEM("PUBLIC KEY", "AAAA") + "}}"):         "damaged",
		withAttestor("cosign: {key: {data: " + inPEM("EC PRIVATE KEY", "AAAA") + "}}"): "a private key",
		imagePolicy("", `verifyImageSignatures("a", [attestors.d]) > 0`):               "no attestors.d",
		imagePolicy("", `images.container == []`):                                      "no images.container",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(policy))
		require.NoError(t, diagnostics.Err())
		assert.Contains(t, fmt.Sprint(diagnostics), want, policy)
	}
}
