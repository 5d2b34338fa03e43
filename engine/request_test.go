package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestMalformedReviewIsRefusedAndNeverAllowed(t *testing.T) {
	const good = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",` +
		`"request":{"uid":"u","kind":{"kind":"Pod"},"operation":"CREATE","object":{"k":"private"}}}`
	for _, tc := range []struct{ from, to, want string }{
		{good, "", "not valid JSON"},
		{good, good + "{}", "not valid JSON"},
		{`"}}}`, ``, "not valid JSON"},
		{`"private"`, `private`, "not valid JSON"},
		{`"private"`, strings.Repeat("[", 100_000), "not valid JSON"},
		{good, "[]", "not an AdmissionReview"},
		{"/v1", "/v1beta1", "apiVersion"},
		{`"request"`, `"response"`, "no request"},
		{`"uid":"u",`, ``, "request.uid is missing"},
		{`"u"`, `7`, "request.uid has type number"},
		{`{"kind":"Pod"}`, `{}`, "request.kind.kind is missing"},
		{"CREATE", "create", "request.operation"},
		{`{"k":"private"}`, `null`, "request.object is missing on CREATE"},
		{`{"k":"private"}`, `"private"`, "request.object has type string"},
	} {
		request := parse(t, []byte(good))
		err := request.ParseReview([]byte(strings.Replace(good, tc.from, tc.to, 1)))
		require.ErrorContains(t, err, tc.want)
		assert.NotContains(t, err.Error(), "private")

		var result engine.Result
		new(engine.Set).Apply(t.Context(), request, engine.Options{}, &result)
		assert.False(t, result.Allowed(), tc.want)
	}
}

func TestNewRequest(t *testing.T) {
	request, err := engine.NewRequest(engine.Attributes{Operation: engine.Delete, OldObject: toJSON(t, pod(""))})
	require.NoError(t, err)
	summary := request.Summary()
	assert.Equal(t, engine.RequestSummary{
		UID: summary.UID, Operation: engine.Delete, Kind: "Pod", Namespace: "shop", Name: "web",
		Object: engine.Origin{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "web"},
	}, summary)

	for want, attributes := range map[string]engine.Attributes{
		"no object with a kind":        {Object: []byte(`{}`)},
		"the object is not valid JSON": {Object: []byte(`{`)},
		"old object is not valid JSON": {Object: toJSON(t, pod("")), OldObject: []byte(`{`)},
		"operation is not CREATE":      {Object: toJSON(t, pod("")), Operation: "PATCH"},
	} {
		_, err := engine.NewRequest(attributes)
		assert.ErrorContains(t, err, want)
	}
}
