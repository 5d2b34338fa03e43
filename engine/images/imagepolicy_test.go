package images_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

const allSigned = `(images.containers + images.initContainers + images.ephemeralContainers).map(i, verifyImageSignatures(i, [attestors.a])).all(n, n > 0)`

// imagePolicy names a.example's images, and has the attestors a, b and c, unless spec says otherwise.
func imagePolicy(spec string, validations ...string) string {
	if !strings.Contains(spec, "matchImageReferences") {
		spec += " matchImageReferences: [{glob: 'a.example/*'}],"
	}
	if !strings.Contains(spec, "attestors:") {
		spec += " attestors: [{name: a, cosign: {key: {data: " + key("A") + "}}}, {name: b, cosign: {key: {data: " + key("B") + "}}}, {name: c, cosign: {key: {data: " + key("C") + "}}}],"
	}
	var written []string
	for _, expression := range validations {
		written = append(written, "{expression: "+strconv.Quote(expression)+"}")
	}
	return `---
{apiVersion: policies.kyverno.io/v1, kind: ImageValidatingPolicy, metadata: {name: p, namespace: shop}, spec: {` + spec + `
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]},
  attestations: [{name: scan, intoto: {type: scan}}, {name: sbom, referrer: {type: scan}}], validations: [` + strings.Join(written, ", ") + "]}}\n"
}

func TestTheFunctionsOfAnImagePolicy(t *testing.T) {
	const optional = "validationConfigurations: {required: false},"
	const attested = `verifyAttestationSignatures(images.containers[0], attestations.scan, [attestors.a]) == 1`
	for expression, want := range map[string]string{
		`verifyImageSignatures(images.containers[0], [attestors.a, attestors.b, attestors.c]) == 2`:        "pass",
		`verifyImageSignatures("b.example/app:signed", [attestors.a]) == 0`:                                "pass",
		`verifyImageSignatures(images.containers[0], [{"name": "x"}]) == 0`:                                "the policy's attestors",
		`images.containers.size() == 1 && images.initContainers == []`:                                     "pass",
		attested + ` && extractPayload(images.containers[0], attestations.scan).predicate.n == 2.0`:        "pass",
		`extractPayload(images.containers[0], attestations.scan) != null`:                                  "has not been verified",
		`verifyAttestationSignatures(images.containers[0], "none", [attestors.a]) == 0`:                    "no attestation named",
		`verifyAttestationSignatures(images.containers[0], attestations.sbom, [attestors.a]) == 0`:         "notary for referrer",
		`getImageData(images.containers[0]).config.config.User == "app"`:                                   "pass",
		`image.GetMetadata("a.example/app:signed").resolvedImage == "a.example/app:signed@` + signed + `"`: "pass",
	} {
		r := newRegistry(t)
		r.predicates = []string{`{"n": 1}`, `{"n": 2}`}
		assert.Contains(t, said(r.apply(imagePolicy(optional, expression), pod("a.example/app:signed", "b.example/app:1"))), want, expression)
	}
}

func TestRequiredIsMetByAnyPolicyButATenants(t *testing.T) {
	requires, verifies := imagePolicy("", "true"), named("q", imagePolicy("validationActions: [Audit],", allSigned))
	r := newRegistry(t)
	assert.Contains(t, said(r.apply(requires, pod("a.example/app:signed"))), "is not verified")
	assert.True(t, r.apply(requires+verifies, pod("a.example/app:signed")).Allowed())
	assert.False(t, r.apply(requires+verifies, pod("a.example/app:unsigned")).Allowed())
	assert.False(t, r.apply(requires+namespaced(verifies), pod("a.example/app:signed")).Allowed())
	assert.True(t, r.apply(namespaced(requires)+verifies, pod("a.example/app:signed")).Allowed())
	assert.Equal(t, "error", statuses(r.apply(imagePolicy("", allSigned+" || true"), pod("a.example/down@"+signed))))
}

func TestPinningDoesNotTakeAnImageOutOfItsPolicy(t *testing.T) {
	for _, reference := range []string{
		`{glob: "app:*signed"}`, `{glob: "{docker,other}.io/ap?:*[a-z]igned"}`, `{expression: "ref.endsWith('signed')"}`, `{expression: "ref.startsWith('app:')"}`,
	} {
		policy, r := imagePolicy("matchImageReferences: ["+reference+"],", allSigned), newRegistry(t)
		assert.False(t, r.apply(policy, pod("app:unsigned")).Allowed(), reference)
		result := r.apply(policy, pod("app:signed"))
		assert.True(t, result.Allowed(), reference)
		assert.Contains(t, string(result.Patch()), signed, reference)
		assert.Empty(t, r.apply(policy, pod("other:1")).Patch(), reference)
	}
}

func TestAnImageThatAnExpressionGivesNeedsItsOwnDigest(t *testing.T) {
	policy := imagePolicy(`images: [{name: extra, expression: "[object.metadata.labels.image]"}],`, `images.extra.all(i, verifyImageSignatures(i, [attestors.a]) > 0)`)
	for reference, want := range map[string]string{"a.example/app@" + signed: "pass", "a.example/app@" + unsigned: "fail", "a.example/app:signed": "does not have a digest"} {
		assert.Contains(t, said(newRegistry(t).apply(policy, podWith("labels: {image: '"+reference+"'}", ""))), want)
	}
}

func TestAnAttestorMayHaveExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		`variables.key`: "pass", `''`: "expression is empty", `object.absent`: "no such key",
		`string(verifyImageSignatures('a.example/app', [attestors.a]))`: "depends on itself",
	} {
		policy := imagePolicy(`variables: [{name: key, expression: "'-----BEGIN A'"}], attestors: [{name: a, cosign: {key: {expression: "`+expression+`"}}}],`, allSigned)
		assert.Contains(t, said(newRegistry(t).apply(policy, pod("a.example/app:signed"))), want, expression)
	}
}

func TestAnExceptionWithImagesLiftsOnlyThose(t *testing.T) {
	policies := imagePolicy("", allSigned) + `---
{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: x}, spec: {policyRefs: [{kind: ImageValidatingPolicy, name: p}], images: ["a.example/old:*"]}}`
	assert.True(t, newRegistry(t).apply(policies, pod("a.example/old:unsigned")).Allowed())
	assert.False(t, newRegistry(t).apply(policies, pod("a.example/old:unsigned", "a.example/app:unsigned")).Allowed())
	exact := strings.Replace(policies, "old:*", "old:unsigned", 1)
	assert.True(t, newRegistry(t).apply(exact, pod("a.example/old:unsigned@"+unsigned)).Allowed())
	assert.False(t, newRegistry(t).apply(exact, pod("a.example/old:unsigned@"+foreign)).Allowed())
}

func TestUnderIgnoreNoErrorOfAnImagePolicyHidesAFailure(t *testing.T) {
	for spec, other := range map[string]string{
		`matchImageReferences: [{expression: "image(ref).registry() == 'a.example'"}],`: "not an image",
		`images: [{name: extra, expression: "object.absent"}],`:                         "b.example/app",
		`validationConfigurations: {required: false},`:                                  "a.example/down@" + signed,
	} {
		policy := imagePolicy("failurePolicy: Ignore, "+spec, allSigned)
		assert.Equal(t, "error", statuses(newRegistry(t).apply(policy, pod(other, "a.example/app@"+signed))), spec)
		assert.Equal(t, "fail", statuses(newRegistry(t).apply(policy, pod(other, "a.example/app@"+unsigned))), spec)
	}
}

func TestAPayloadsImagesAreVerified(t *testing.T) {
	policy := imagePolicy(`evaluation: {mode: JSON}, images: [{name: base, expression: "[object.from]"}],`, `images.base.all(i, verifyImageSignatures(i, [attestors.a]) > 0)`)
	for digest, want := range map[string]string{signed: "pass", unsigned: "fail"} {
		payload := engine.Attributes{IsPayload: true, Object: []byte(`{"from": "a.example/app@` + digest + `"}`)}
		assert.Equal(t, want, statuses(newRegistry(t).run((*engine.Set).Apply, policy, payload)))
	}
}

func TestGetImageDataHasTheNamesOfKyvernosGoStruct(t *testing.T) {
	for _, expression := range []string{
		`d.Digest == "` + signed + `" && d.ImageDescriptor.ImageReference.Repository == "app"`,
		`d.ConfigData.Config.User == "app" && d.ConfigData.OS == "" && d.ConfigData.Config.Labels == {}`,
		`d.Manifest.Layers[0].Size + 1 == 8 && d.Manifest.Config.Digest.Hex == "" && d.ImageIndex == null`,
	} {
		policy := imagePolicy("validationConfigurations: {required: false},", `[getImageData(images.containers[0])].all(d, `+expression+`)`)
		assert.Equal(t, "pass: success", said(newRegistry(t).apply(policy, pod("a.example/app:signed"))), expression)
	}
}
