package images_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestAttestorsAreCounted(t *testing.T) {
	set := func(count string, entries ...string) string {
		return "{count: " + count + ", entries: [" + strings.Join(entries, ", ") + "]}"
	}
	twoKeys := func(a, b string) string { return `{keys: {publicKeys: "-----BEGIN ` + a + `\n-----BEGIN ` + b + `"}}` }
	for sets, want := range map[string]string{
		set("0", keys("A"), keys("B")):                                     "pass",
		set("0", keys("A"), keys("C")):                                     "fail",
		set("1", keys("C"), keys("B")):                                     "pass",
		set("2", keys("A"), keys("C"), keys("B")):                          "pass",
		set("3", keys("A"), keys("B")):                                     "fail",
		set("1", keys("A")) + "," + set("1", keys("C")):                    "fail",
		set("0", twoKeys("A", "C")):                                        "fail",
		set("1", twoKeys("C", "A")):                                        "pass",
		set("0", keys("A"), "{attestor: "+set("1", twoKeys("C", "B"))+"}"): "pass",
		set("0", keys("A"), "{attestor: "+set("0", twoKeys("C", "B"))+"}"): "fail",
		set("1", keys("DOWN"), keys("A")):                                  "pass",
		set("1", keys("DOWN"), keys("C")):                                  "error",
		set("0", keys("DOWN"), keys("C")):                                  "fail",
	} {
		assert.Equal(t, want, statuses(newRegistry(t).apply(classic("", verifying("attestors: ["+sets+"]")), pod("a.example/app:signed"))), sets)
	}
}

func TestOneEntrysSuccessDoesNotSatisfyAnother(t *testing.T) {
	result := newRegistry(t).apply(classic("", verifying(signedBy(keys("A")), signedBy(keys("C")))), pod("a.example/app:signed"))
	assert.Equal(t, "fail: failed to verify image a.example/app:signed@"+signed+": .attestors[0].entries[0].keys: no signatures found", said(result))
	assert.Equal(t, "/spec/containers/0/image", result.Rules()[0].Violations[0].Path)
}

func TestDigestSettings(t *testing.T) {
	byA := signedBy(keys("A"))
	for fields, want := range map[string]string{
		byA + ", mutateDigest: false":                      "fail",
		byA + ", mutateDigest: false, verifyDigest: false": "pass",
		byA + ", verifyDigest: false":                      "pass pinned",
		byA + ", failureAction: Audit":                     "pass",
		"required: false":                                  "pass pinned",
		"required: false, mutateDigest: false":             "fail",
		"required: true":                                   "fail pinned",
	} {
		result := newRegistry(t).apply(classic("", verifying(fields)), pod("a.example/app:signed"))
		got := statuses(result)
		if result.Patch() != nil {
			got += " pinned"
		}
		assert.Equal(t, want, got, fields)
	}
}

func TestAPatternForTagsStillNamesAPinnedImage(t *testing.T) {
	policy := classic("", "verifyImages: [{imageReferences: ['docker.io/app:*'], "+signedBy(keys("A"))+"}]")
	r := newRegistry(t)
	assert.False(t, r.apply(policy, pod("app:unsigned")).Allowed())
	assert.False(t, r.apply(policy, pod("app@"+unsigned)).Allowed())
	assert.Contains(t, string(r.apply(policy, pod("app")).Object()), `"docker.io/app:latest@`+signed)
	assert.Equal(t, "index.docker.io/library/app:latest", r.asked(engine.AskDigest)[0].Image)
}

func TestASkippedTagDoesNotCoverAnotherDigest(t *testing.T) {
	policy := classic("", verifying("skipImageReferences: ['*:unsigned'], "+signedBy(keys("A"))))
	r := newRegistry(t)
	result := r.apply(policy, pod("a.example/app:unsigned"))
	assert.Equal(t, "skip", statuses(result))
	assert.Contains(t, string(result.Patch()), unsigned)
	assert.Equal(t, "fail", statuses(r.apply(policy, pod("a.example/app:unsigned@"+foreign))))
	result = r.apply(policy, controller("Deployment", "", "a.example/app:unsigned"))
	assert.Equal(t, "skip", statuses(result))
	assert.False(t, result.HasPatch(), "its Pods would be refused once the tag moves")
}

func TestEachCheckHasItsOwnAction(t *testing.T) {
	audits := "failureAction: Audit, mutateDigest: false, "
	r := newRegistry(t)
	assert.True(t, r.apply(classic("", verifying(audits+signedBy(keys("C")), signedBy(keys("A")))), pod("a.example/app:signed")).Allowed())
	assert.False(t, r.apply(classic("", verifying(audits+signedBy(keys("C")), signedBy(keys("DOWN")))), pod("a.example/app:signed")).Allowed())
}

func TestNoOtherRuleKeepsAnImageRuleFromApplying(t *testing.T) {
	policy := classic("applyRules: One,", "validate: {pattern: {kind: Pod}}", verifying(signedBy(keys("A"))), verifying(signedBy(keys("C"))))
	assert.Equal(t, "pass fail", statuses(newRegistry(t).apply(policy, pod("a.example/app:unsigned"))))
	assert.Equal(t, "pass pass", statuses(newRegistry(t).apply(policy, pod("a.example/app:signed"))))
}

func TestAnExceptionLiftsVerificationAndPinning(t *testing.T) {
	exception := `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x}, spec: {
  exceptions: [{policyName: p, ruleNames: [r0]}], match: {any: [{resources: {kinds: [Pod]}}]}}}`
	r := newRegistry(t)
	result := r.apply(classic("", verifying(signedBy(keys("A"))))+"---\n"+exception, pod("a.example/app:unsigned"))
	assert.Equal(t, "skip", statuses(result))
	assert.Empty(t, r.batches)
}

func TestAnOutageStopsNoUpdateThatKeepsItsImages(t *testing.T) {
	policy, running := classic("", verifying(signedBy(keys("A")))), pod("a.example/down@"+signed)
	assert.True(t, newRegistry(t).update(policy, running, running).Allowed())
	assert.False(t, newRegistry(t).update(policy, pod("a.example/app:signed"), running).Allowed())
}

func TestExtractorsFindAndPinImages(t *testing.T) {
	policy := strings.Replace(classic("", `imageExtractors: {Task: [{path: /spec/steps/*, value: image, key: name, jmesPath: "trim_prefix(@, 'docker://')"}]}, `+
		verifying(signedBy(keys("A")))), "[Pod]", "[Task]", 1)
	task := func(tag string) string {
		return `{apiVersion: a.example/v1, kind: Task, metadata: {name: t}, spec: {steps: [{name: s, image: "docker://a.example/app:` + tag + `"}, {name: s, image: a.example/app}]}}`
	}
	r := newRegistry(t)
	assert.False(t, r.apply(policy, task("unsigned")).Allowed())
	assert.Contains(t, string(r.apply(policy, task("signed")).Object()), "docker://a.example/app:signed@"+signed)
}

func TestAnAttestorMayHaveVariables(t *testing.T) {
	const context = "context: [{name: keys, configMap: {name: keys, namespace: shop}}], "
	for entry, want := range map[string]string{
		`{keys: {publicKeys: "{{ keys.data.{{request.namespace}} }}"}}`: "pass",
		`{keys: {publicKeys: "{{ keys.data.blank }}"}}`:                 "error",
		`{keys: {publicKeys: "{{ keys.data }}"}}`:                       "error",
		`{keyless: {subject: "{{ keys.data.blank }}", issuer: a}}`:      "error",
	} {
		assert.Equal(t, want, statuses(newRegistry(t).apply(classic("", context+verifying(signedBy(entry))), pod("a.example/app:signed"))), entry)
	}
}

func TestEveryStatementMustMeetTheConditions(t *testing.T) {
	const isClean = `conditions: [{all: [{key: "{{ findings }}", operator: Equals, value: 0, message: "{{ image.name }} has findings"}]}]`
	policy := classic("", verifying("attestations: [{type: scan, "+signedBy(keys("A"))+", "+isClean+"}]"))
	for predicates, want := range map[string]string{
		`{"findings": 0}`:                    "pass: verified image attestations",
		`{"findings": 0};{"findings": 1}`:    "app has findings",
		`{"other": 0}`:                       "fail: image attestations verification failed",
		`"text"`:                             "is not an object",
		`{"findings": 0, "request": "mine"}`: "pass: verified image attestations",
	} {
		r := newRegistry(t)
		r.predicates = strings.Split(predicates, ";")
		assert.Contains(t, said(r.apply(policy, pod("a.example/app:signed"))), want, predicates)
	}
	assert.Equal(t, "fail", statuses(newRegistry(t).apply(policy, pod("a.example/app:signed"))), "there is no statement")
}

func TestOneAnswerIsJudgedAfreshByEachRule(t *testing.T) {
	denying := func(most string) string {
		return verifying("attestations: [{name: report, predicateType: scan, " + signedBy(keys("A")) + `}],
  validate: {message: "{{ report.findings }} findings", deny: {conditions: {any: [{key: "{{ report.findings }}", operator: GreaterThan, value: ` + most + `}]}}}`)
	}
	r := newRegistry(t)
	r.predicates = []string{`{"findings": 2}`}
	result := r.apply(classic("", denying("2"), denying("1")), pod("a.example/app:signed"))
	assert.Equal(t, "pass fail", statuses(result))
	assert.Equal(t, "validation in verifyImages failed: 2 findings", result.Rules()[1].Message)
	assert.Len(t, r.asked(engine.AskAttestations), 2, "once for both rules, and once more before the denial")
}

func TestTheOlderKeyAlsoGuardsAttestations(t *testing.T) {
	r := newRegistry(t)
	r.predicates = []string{"{}"}
	for name, want := range map[string]string{"A": "pass", "C": "fail"} {
		for _, more := range []string{"", ", attestations: [{predicateType: scan}]"} {
			policy := classic("", "verifyImages: [{image: 'a.example/*', key: "+key(name)+more+"}]")
			assert.Equal(t, want, statuses(r.apply(policy, pod("a.example/app:signed"))), policy)
		}
	}
}

func TestImageRegistryGivesMetadata(t *testing.T) {
	policy := classic("", `context: [{name: data, imageRegistry: {reference: "{{ request.object.spec.containers[0].image }}",
  jmesPath: "[image, resolvedImage, registry, repository, identifier, manifestList, manifest.layers[0].size, configData.config.User]"}}],
  validate: {message: "{{ data }} ", deny: {conditions: [{key: "{{ length(data) }}", operator: Equals, value: 8}]}}`)
	r := newRegistry(t)
	assert.Equal(t, `fail: ["app:signed","index.docker.io/library/app@`+signed+`","index.docker.io","library/app","signed",null,7,"app"] `, said(r.apply(policy, pod("app:signed"))))
	assert.Equal(t, "error", statuses(r.apply(policy, pod("app:absent"))))
}

func TestPreconditionsAreNotTriedForOtherImages(t *testing.T) {
	policy := classic("", `preconditions: [{key: "{{ request.object.metadata.labels.absent }}", operator: Equals, value: a}], `+verifying(signedBy(keys("A"))))
	assert.Empty(t, statuses(newRegistry(t).apply(policy, pod("b.example/app"))))
	assert.Equal(t, "error", statuses(newRegistry(t).apply(policy, pod("a.example/app"))))
}

func TestImageRegistrysIdentifierKeepsATagBeforeADigest(t *testing.T) {
	policy := classic("", `context: [{name: data, imageRegistry: {reference: "{{ request.object.spec.containers[0].image }}"}}],
  validate: {message: "{{ data.identifier }}", deny: {}}`)
	for reference, want := range map[string]string{
		"app:1@" + signed: "1@" + signed, "app@" + signed: signed, "a.example:5000/app@" + signed: signed, "a.example:5000/app": "latest",
	} {
		assert.Equal(t, "fail: "+want, said(newRegistry(t).apply(policy, pod(reference))), reference)
	}
}
