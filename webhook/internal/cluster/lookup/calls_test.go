package lookup

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

func TestAPIPathsAreEscaped(t *testing.T) {
	for written, want := range map[string]string{
		"api/v1/pods?labelSelector=a in (b)": "/api/v1/pods?labelSelector=a+in+%28b%29",
		"//other.example/a b#c":              "/other.example/a%20b%23c",
		"/apis/a/v1/b/c%3Ad":                 "/apis/a/v1/b/c%3Ad",
	} {
		got, err := escapeAPIPath(written)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, written := range []string{"/api/v1/pods?watch=true", "/a%zz", "/a?b=%zz"} {
		_, err := escapeAPIPath(written)
		assert.Error(t, err, written)
	}
}

func TestAServiceGetsTheToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.Header.Get("Authorization")) }))
	defer server.Close()
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("t\n"), 0o600))
	data, err := New(t.Context(), Config{ServiceTokenFile: token}).Lookup(t.Context(), engine.Query{Type: engine.QueryService, URL: server.URL})
	require.NoError(t, err)
	assert.Equal(t, `"Bearer t"`, string(data.JSON()))
}

func TestADestinationIsAGroupOrAHost(t *testing.T) {
	for path, want := range map[string]string{"/api/v1/pods": "", "/apis/metrics.k8s.io/v1beta1/pods": "metrics.k8s.io", "apis/apps/v1": "apps"} {
		assert.Equal(t, want, destinationOf(engine.Query{Type: engine.QueryAPICall, URL: path}))
	}
	assert.Equal(t, "a.example:8443", destinationOf(engine.Query{Type: engine.QueryService, URL: "https://a.example:8443/b?c"}))
}

func TestAServiceErrorDoesNotShowItsURL(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	query := engine.Query{Type: engine.QueryService, URL: server.URL + "?key=hunter2"}
	_, err := New(t.Context(), Config{}).Lookup(t.Context(), query)
	assert.ErrorContains(t, err, "HTTP 302")
	server.Close()
	_, err = New(t.Context(), Config{}).Lookup(t.Context(), query)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAPolicyInCELGetsAnAnswerOfAnyStatus(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, r.URL.Query().Get("body"))
	}))
	defer server.Close()
	for body, want := range map[string]string{
		`{"why":"none"}`: `{"why": "none", "statusCode": 404}`, `[1]`: `{"body": [1], "statusCode": 404}`, `<html>`: `{"body": null, "statusCode": 404}`,
	} {
		query := engine.Query{Type: engine.QueryService, URL: server.URL + "?body=" + url.QueryEscape(body), WithStatus: true}
		data, err := New(t.Context(), Config{}).Lookup(t.Context(), query)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(data.JSON()))
	}
}

func TestOnlyA404SaysThatAnObjectIsAbsent(t *testing.T) {
	for status, isAbsent := range map[int]bool{http.StatusNotFound: true, http.StatusForbidden: false} {
		host := New(t.Context(), Config{Client: kubetest.Connect(t, func(*http.Request) (int, string) { return status, "{}" })})
		_, err := host.Lookup(t.Context(), engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/nodes/a"})
		require.Error(t, err)
		assert.Equal(t, isAbsent, errors.Is(err, engine.ErrNotFound), status)
	}
}

func TestCheckEntry(t *testing.T) {
	for spec, want := range map[string]string{
		`{}`: "either kubernetesResource or apiCall",
		`{"kubernetesResource": {"version": "v2", "resource": "a"}}`:                             "a group",
		`{"apiCall": {"urlPath": "/a", "refreshInterval": "soon"}}`:                              "refreshInterval",
		`{"apiCall": {"urlPath": "/a", "data": []}}`:                                             "POST",
		`{"apiCall": {"urlPth": "/a"}}`:                                                          "urlPth",
		`{"apiCall": {"urlPath": "/a"}, "projections": [{"name": "p", "jmesPath": "items[0 "}]}`: "projections[0].jmesPath",
	} {
		assert.ErrorContains(t, CheckEntry([]byte(`{"spec": `+spec+`}`)), want)
	}
}
