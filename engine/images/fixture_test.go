package images_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/engine/images"
)

func digestOf(letter string) string { return "sha256:" + strings.Repeat(letter, 64) }

var signed, unsigned, foreign = digestOf("1"), digestOf("2"), digestOf("3")

// key is a key's text in YAML. The engine reads no more of it than its first line.
func key(name string) string { return `"-----BEGIN ` + name + `"` }

// registry is a host. Its image "down" has an outage.
type registry struct {
	t    *testing.T
	tags map[string]string
	// signers are the keys that have signed each digest, and have attested predicates about it.
	signers    map[string][]string
	predicates []string
	// recent, if set, have replaced the predicates, which are still in the cache.
	recent  []string
	batches []engine.Query
}

func newRegistry(t *testing.T) *registry {
	return &registry{
		t: t, tags: map[string]string{"signed": signed, "unsigned": unsigned, "foreign": foreign, "latest": signed},
		signers: map[string][]string{signed: {"A", "B"}, foreign: {"C"}},
	}
}

func (r *registry) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	if query.Type != engine.QueryImages {
		return engine.ParseData([]byte(`{"data": {"shop": "-----BEGIN A", "blank": ""}}`))
	}
	r.batches = append(r.batches, query)
	var answers []engine.Data
	for _, question := range query.Images {
		answer, err := engine.ParseData([]byte(r.answer(question)))
		require.NoError(r.t, err)
		answers = append(answers, answer)
	}
	return engine.ListOf(answers...), nil
}

func (r *registry) answer(q engine.ImageQuery) string {
	_, digest, hasDigest := strings.Cut(q.Image, "@")
	if !hasDigest {
		digest = r.tags[q.Image[strings.LastIndex(q.Image, ":")+1:]]
	}
	signer := strings.TrimPrefix(attestorIn(r.t, q).Key, "-----BEGIN ")
	switch {
	case strings.Contains(q.Image, "/down") || signer == "DOWN":
		return `{"error": "the registry is down"}`
	case digest == "":
		return `{"failure": "not found"}`
	case q.Ask == engine.AskDigest:
		return `{"digest": "` + digest + `"}`
	case q.Ask == engine.AskMetadata:
		return `{"digest": "` + digest + `", "manifest": {"layers": [{"size": 7}]}, "config": {"config": {"User": "app"}}}`
	}
	require.True(r.t, hasDigest, "a signature is asked for by digest")
	if !slices.Contains(r.signers[digest], signer) || (q.Ask == engine.AskAttestations && q.AttestationType != "scan") {
		return `{"failure": "no signatures found"}`
	}
	if q.Ask == engine.AskSignatures {
		return `{"statements": [{}]}`
	}
	var statements []string
	predicates := r.predicates
	if q.WantsRecent && r.recent != nil {
		predicates = r.recent
	}
	for _, predicate := range predicates {
		statements = append(statements, `{"predicateType": "scan", "predicate": `+predicate+`}`)
	}
	return `{"statements": [` + strings.Join(statements, ",") + `]}`
}

// attestorIn fails on a member that images.Attestor does not have.
func attestorIn(t *testing.T, q engine.ImageQuery) (attestor images.Attestor) {
	if q.Attestor != "" {
		decodeStrictly(t, q.Attestor, &attestor)
	}
	return attestor
}

func decodeStrictly(t *testing.T, text string, into any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(into))
}

func (r *registry) asked(ask engine.ImageAsk) (questions []engine.ImageQuery) {
	for _, batch := range r.batches {
		for _, question := range batch.Images {
			if question.Ask == ask {
				questions = append(questions, question)
			}
		}
	}
	return questions
}

// classic is a policy that enforces. Its rules match Pods.
func classic(spec string, rules ...string) string {
	var written []string
	for i, rule := range rules {
		written = append(written, fmt.Sprintf("{name: r%d, match: {any: [{resources: {kinds: [Pod]}}]}, %s}", i, rule))
	}
	return "---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p, namespace: shop}, spec: {validationFailureAction: Enforce, " +
		spec + " rules: [" + strings.Join(written, ", ") + "]}}\n"
}

func namespaced(policy string) string {
	return strings.NewReplacer("ClusterPolicy", "Policy", "kind: ImageV", "kind: NamespacedImageV").Replace(policy)
}

func named(name, policy string) string {
	return strings.Replace(policy, "name: p,", "name: "+name+",", 1)
}

func keys(name string) string { return "{keys: {publicKeys: " + key(name) + "}}" }

func signedBy(entries ...string) string {
	return "attestors: [{entries: [" + strings.Join(entries, ", ") + "]}]"
}

// verifying is a rule with a check of a.example's images for each of fields.
func verifying(fields ...string) string {
	return "verifyImages: [{imageReferences: ['a.example/*'], " + strings.Join(fields, "}, {imageReferences: ['a.example/*'], ") + "}]"
}

func containers(references ...string) string {
	var list []string
	for i, reference := range references {
		list = append(list, fmt.Sprintf("{name: c%d, image: %q}", i, reference))
	}
	return "containers: [" + strings.Join(list, ", ") + "]"
}

func podWith(metadata, spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, " + metadata + "}, spec: {" + spec + "}}"
}

func pod(references ...string) string { return podWith("", containers(references...)) }

func controller(kind, metadata string, references ...string) string {
	return "{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: web, namespace: shop, " + metadata + "}, spec: {template: {spec: {" + containers(references...) + "}}}}"
}

func toJSON(t *testing.T, text string) []byte {
	docs, diagnostics := engine.ParseFile("object.yaml", []byte(text))
	require.NoError(t, diagnostics.Err())
	return docs[0].JSON()
}

type step func(*engine.Set, context.Context, *engine.Request, engine.Options, *engine.Result)

func (r *registry) run(do step, policies string, attributes engine.Attributes) *engine.Result {
	r.t.Helper()
	compiled, diagnostics := engine.Load("policy.yaml", []byte(policies))
	require.NoError(r.t, diagnostics.Err())
	request, err := engine.NewRequest(attributes)
	require.NoError(r.t, err)
	result := new(engine.Result)
	do(engine.NewSet(compiled...), r.t.Context(), request, engine.Options{Host: r, Explain: true}, result)
	// Without the trace the index chooses the policies, and must come to the same.
	explained := said(result)
	r.batches = nil
	do(engine.NewSet(compiled...), r.t.Context(), request, engine.Options{Host: r}, result)
	require.Equal(r.t, explained, said(result))
	return result
}

func (r *registry) apply(policies, object string) *engine.Result {
	r.t.Helper()
	return r.run((*engine.Set).Apply, policies, engine.Attributes{Object: toJSON(r.t, object)})
}

func (r *registry) update(policies, old, object string) *engine.Result {
	r.t.Helper()
	return r.run((*engine.Set).Apply, policies, engine.Attributes{Operation: engine.Update, OldObject: toJSON(r.t, old), Object: toJSON(r.t, object)})
}

// statuses joins those of the results.
func statuses(result *engine.Result) string {
	var all []string
	for _, rule := range result.Rules() {
		all = append(all, string(rule.Status))
	}
	return strings.Join(all, " ")
}

func said(result *engine.Result) string {
	var lines []string
	for _, rule := range result.Rules() {
		lines = append(lines, string(rule.Status)+": "+rule.Message)
	}
	return strings.Join(lines, "\n")
}

func problemOf(policy string) error {
	_, diagnostics := engine.Load("policy.yaml", []byte(policy))
	return diagnostics.Err()
}
