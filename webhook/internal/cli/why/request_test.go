package why

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func objectOf(t *testing.T, text string) object {
	docs, problems := engine.ParseFile("", []byte(text))
	require.NoError(t, problems.Err())
	return parse(docs[0].JSON())
}

func TestAnUpdateMergesAsKubectlApplyDoes(t *testing.T) {
	stored := objectOf(t, `{metadata: {labels: {mine: a, theirs: b}}, containers: [{name: web, image: a, tty: true}, {name: gone}, {name: sidecar}]}`)
	ensure(child(stored, "metadata"), "annotations")[lastApplied] = `{"metadata": {"labels": {"mine": "a"}}, "containers": [{"name": "web"}, {"name": "gone"}]}`
	merged := updated(stored, objectOf(t, `{metadata: {labels: {new: c}}, containers: [{name: web, image: b}]}`), false)
	delete(child(merged, "metadata"), "annotations")
	assert.Equal(t, objectOf(t, `{metadata: {labels: {theirs: b, new: c}}, containers: [{name: web, image: b, tty: true}, {name: sidecar}]}`), merged)

	replaced := updated(objectOf(t, `{metadata: {uid: u, labels: {a: b}}, spec: {a: 1}, status: {b: 2}}`), objectOf(t, `{spec: {c: 3}}`), false)
	assert.Equal(t, objectOf(t, `{metadata: {uid: u}, spec: {c: 3}, status: {b: 2}}`), replaced)
}

func TestDefaults(t *testing.T) {
	for image, want := range map[string]string{"a": "Always", "a:latest": "Always", "host:5000/a": "Always", "a:1": "IfNotPresent", "a@sha256:0": "IfNotPresent"} {
		assert.Equal(t, want, pullPolicyOf(image), image)
	}
	custom := objectOf(t, `{spec: {size: 2, parts: [{}]}}`)
	applySchema(custom, objectOf(t, `{properties: {spec: {properties: {size: {default: 1}, mode: {default: a}, parts: {items: {properties: {weight: {default: 5}}}}}}}}`))
	assert.Equal(t, objectOf(t, `{spec: {size: 2, mode: a, parts: [{weight: 5}]}}`), custom)
}

func TestAnExceptionsTextStaysText(t *testing.T) {
	for _, text := range []string{"no", "1", "a: b", "it's", "*", "a\nb: \x1b", "é\u202e", ""} {
		assert.Equal(t, object{"a": text}, objectOf(t, "a: "+flow(text)))
	}
}
