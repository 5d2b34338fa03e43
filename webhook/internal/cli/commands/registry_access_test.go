package commands

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

var registryDigest = "sha256:" + strings.Repeat("f", 64)

// TestMain stands in for the verifier when it is run under that name. It notes each question
// in questions.txt, and has a signature by every key, for every image but the one named "unsigned".
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != protocol.Program {
		os.Exit(m.Run())
	}
	log, err := os.OpenFile("questions.txt", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	answer := func(_ context.Context, question protocol.Question) protocol.Answer {
		_ = json.NewEncoder(log).Encode(question) // The test then misses it.
		switch {
		case question.Ask == engine.AskDigest:
			return protocol.Answer{Digest: registryDigest}
		case strings.Contains(question.Image, "unsigned"):
			return protocol.Answer{Failure: "the registry has no signature"}
		}
		return protocol.Answer{Statements: []json.RawMessage{[]byte("{}")}}
	}
	if err != nil || protocol.Serve(context.Background(), os.Stdin, os.Stdout, func(protocol.Settings) protocol.Answerer { return answer }) != nil {
		os.Exit(1)
	}
}

const signedPolicy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: signed}, spec: {rules: [{name: key, match: {any: [{resources: {kinds: [Pod]}}]},
  verifyImages: [{imageReferences: ["*"], failureAction: Enforce, attestors: [{entries: [{keys: {secret: {namespace: keys, name: release}}}]}]}]}]}}
`

func podWith(name, image string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop}, spec: {imagePullSecrets: [{name: pull}], containers: [{name: c, image: %q}]}}\n", name, image)
}

func enterRegistry(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(dir, protocol.Program)))
	t.Setenv("PATH", dir)
	t.Chdir(dir)
	writeFixture(t, "policy.yaml", signedPolicy)
	writeFixture(t, "pods.yaml", podWith("web", "example.com/web:1")+podWith("twin", "example.com/web:1")+podWith("bad", "example.com/unsigned:1"))
	writeFixture(t, "secrets.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: release, namespace: shop}, stringData: {cosign.pub: namesake}}
---
{apiVersion: v1, kind: Secret, metadata: {name: release, namespace: keys}, data: {cosign.pub: dGhlLWtleQ==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {"example.com": {"username": "baker"}}}'}}
`)
}

const applyToPods = "apply policy.yaml -r pods.yaml,secrets.yaml "

func TestNoRegistryIsReachedWithoutTheFlag(t *testing.T) {
	enterRegistry(t)
	run := runLine(t, applyToPods+"--allow-insecure-registry", "")
	assert.Contains(t, run.stdout, "has no mock: add it to a Context's images, or pass --registry")
	assert.Contains(t, run.stdout, "pass: 0, fail: 0, warn: 0, error: 3")
	assert.Contains(t, run.stderr, "--allow-insecure-registry has no effect: it goes with --registry")
	assert.Contains(t, runLine(t, "scan policy.yaml -r pods.yaml", "").stdout, "has no mock: pass --registry")
	writeFixture(t, "none.yaml", "")
	run = runLine(t, "replay --before none.yaml --after policy.yaml pods.yaml --output-format json", "")
	assert.Contains(t, run.stderr, "signed reads images")
	assert.Contains(t, run.stdout, `"uncertain": 3`)
	assert.NoFileExists(t, "questions.txt")
}

func TestApplyAsksTheRegistryWithTheGivenSecrets(t *testing.T) {
	enterRegistry(t)
	run := runLine(t, applyToPods+"--registry -o out.yaml", "")
	assert.Contains(t, run.stdout, "pass: 2, fail: 1, warn: 0, error: 0")
	assert.Contains(t, run.stdout, "the registry has no signature")
	assert.Regexp(t, `pin    image digests\n(.*\n)+? +\+.*example.com/web:1@`+registryDigest, run.stdout)
	assert.Equal(t, 2, strings.Count(readFixture(t, "out.yaml"), "example.com/web:1@"+registryDigest))
	questions := readFixture(t, "questions.txt")
	for _, want := range []string{`"key":"the-key"`, `"username":"baker"`, `"Providers":["default",`} {
		assert.Contains(t, questions, want)
	}
	assert.NotContains(t, questions, "namesake")
	assert.Contains(t, runLine(t, applyToPods+"--registry --output-format json", "").stdout, `"mutated"`)
	assert.Contains(t, runLine(t, "apply policy.yaml -r pods.yaml --registry", "").stdout, "keys/release cannot be read: it is not among the resources")
}

func TestAMockWinsOverTheRegistry(t *testing.T) {
	enterRegistry(t)
	writeFixture(t, "context.yaml", `spec: {images: [{image: "example.com/unsigned:1", digest: "`+registryDigest+`", signatures: [{secret: keys/release}]}]}`)
	writeFixture(t, manifestFile, `{policies: [policy.yaml], resources: [pods.yaml, secrets.yaml], context: context.yaml,
  results: [{policy: signed, rule: key, kind: Pod, resources: [web, bad], result: pass}], checks: [{match: {resource: {kind: Pod}}, assert: {ruleType: ImageVerify}}]}`)
	assert.Equal(t, 1, runLine(t, "test .", "").status)
	run := runLine(t, "test . --registry", "")
	assert.Zero(t, run.status, run.stdout)
	questions := readFixture(t, "questions.txt")
	assert.NotContains(t, questions, "unsigned")
	assert.Equal(t, 1, strings.Count(questions, `"Ask":"digest"`), "two Pods share one tag")
}

func TestScanAndReplayAskTheRegistry(t *testing.T) {
	enterRegistry(t)
	assert.Contains(t, runLine(t, "scan policy.yaml -r pods.yaml,secrets.yaml --registry", "").stdout, "the registry has no signature")
	writeFixture(t, "none.yaml", "")
	run := runLine(t, "replay --before none.yaml --after policy.yaml -r secrets.yaml pods.yaml --registry --output-format json", "")
	assert.Contains(t, run.stdout, `"denied": 1`)
	assert.Contains(t, run.stdout, `"mutated": 2`)
}

func TestAnExceptionThatIsGeneratedForAnImageRuleLiftsIt(t *testing.T) {
	enterRegistry(t)
	writeFixture(t, "exceptions.yaml", runLine(t, applyToPods+"--registry --generate-exceptions", "").stdout)
	assert.Contains(t, runLine(t, applyToPods+"--registry -e exceptions.yaml", "").stdout, "pass: 2, fail: 0, warn: 0, error: 0, skip: 1")
}

func TestValidationsSeePinnedDigestsWhenPoliciesRunOneByOne(t *testing.T) {
	enterRegistry(t)
	writeFixture(t, "first.yaml", `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: a}, spec: {rules: [{name: pinned, match: {any: [{resources: {kinds: [Pod]}}]},
  validate: {pattern: {spec: {containers: [{image: "*@sha256:*"}]}}}}]}}`)
	writeFixture(t, "pods.yaml", podWith("web", "example.com/web:1"))
	for _, values := range []string{"{}", "policies: [{name: a, resources: [{name: web, values: {any: thing}}]}]"} {
		assert.Contains(t, runLine(t, applyToPods+"first.yaml --registry -f -", values).stdout, "pass: 2, fail: 0, warn: 0, error: 0", values)
	}
}

func TestABadMockIsPlaced(t *testing.T) {
	enterShop(t)
	for mock, want := range map[string]string{
		"digets: a":              `<stdin>:4:5: error: unknown field "digets"`,
		"signatures: [{kms: a}]": "<stdin>:3:5: error: an image with signatures or attestations needs a digest",
		"signatures: [{}]":       "<stdin>:4:18: error: say who signed",
	} {
		run := runLine(t, applyToShop+"--context-file -", "spec:\n  images:\n  - image: web\n    "+mock)
		assert.Equal(t, 1, run.status)
		assert.Contains(t, run.stderr, want)
	}
}
