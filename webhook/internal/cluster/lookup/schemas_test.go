package lookup

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

func TestAPublishedSchemaIsKeptAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int32
		var isDown atomic.Bool
		client := kubetest.Connect(t, func(r *http.Request) (int, string) {
			switch {
			case isDown.Load():
				return http.StatusBadRequest, ""
			case r.URL.Path != "/openapi/v3/api/v1":
				return http.StatusNotFound, ""
			}
			reads.Add(1)
			return http.StatusOK, `{"components": {"schemas": {"C": {"type": "object", "description": "long", "additionalProperties": true,
				"x-kubernetes-group-version-kind": [{"group": "", "version": "v1", "kind": "ConfigMap"}]}}}}`
		})
		host := New(t.Context(), Config{Client: client, Discovery: kube.NewDiscovery(client), Log: slog.New(slog.DiscardHandler)})
		schemaOf := func(kind string) (string, error) {
			data, err := host.Lookup(t.Context(), engine.Query{Type: engine.QuerySchema, APIVersion: "v1", Kind: kind})
			return string(data.JSON()), err
		}
		expect := func(wantReads int) {
			t.Helper()
			schema, err := schemaOf("ConfigMap")
			require.NoError(t, err)
			assert.Contains(t, schema, `"$ref":"#/components/schemas/C"`)
			assert.NotContains(t, schema, "description")
			assert.EqualValues(t, wantReads, reads.Load())
		}
		isDown.Store(true)
		_, err := schemaOf("ConfigMap")
		require.Error(t, err, "a failure is not the lack of a schema")
		isDown.Store(false)
		expect(1)
		expect(1)
		time.Sleep(publishedSchemaLife)
		expect(2)
		time.Sleep(publishedSchemaLife)
		isDown.Store(true)
		expect(2)

		schema, err := schemaOf("Unserved")
		require.NoError(t, err)
		assert.Equal(t, "null", schema)
	})
}

func TestKeptSchemasAreBounded(t *testing.T) {
	var s schemas
	forgotten := 0
	for i := range 10 {
		for range 2 {
			forgotten += s.put(kube.Resource{Name: fmt.Sprint(i)}, keptSchema{bytes: maxSchemaBytes / 4})
		}
	}
	assert.Len(t, s.kept, 4)
	assert.Equal(t, maxSchemaBytes, s.bytes)
	assert.GreaterOrEqual(t, forgotten, 6)
}

func TestOnlyAnAbsentEntryIsNull(t *testing.T) {
	for status, wantsError := range map[int]bool{http.StatusOK: false, http.StatusForbidden: true} {
		client := kubetest.Connect(t, func(*http.Request) (int, string) { return status, kubetest.List() })
		host := New(t.Context(), Config{Client: client, Log: slog.New(slog.DiscardHandler)})
		_, err := host.Lookup(t.Context(), engine.Query{Type: engine.QueryGlobalContext, Name: "absent", Optional: true})
		assert.Equal(t, wantsError, err != nil, err)
		_, err = host.Lookup(t.Context(), engine.Query{Type: engine.QueryGlobalContext, Name: "absent"})
		assert.Error(t, err)
	}
}
