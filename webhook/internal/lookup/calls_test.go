package lookup

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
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

// The check is a function of the address alone, so nothing is dialled.
func TestMetadataAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.0.1:80": true, "[::ffff:169.254.0.1]:80": true, "[fe80::1]:80": true, "127.0.0.1:80": false, "192.0.2.1:443": false,
	} {
		assert.Equal(t, refused, refuseMetadataAddress("tcp", address, nil) != nil, address)
	}
}

func TestCallersShareACallButNotADeadline(t *testing.T) {
	var calls atomic.Int32
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		<-release
		fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("t\n"), 0o600))
	host, query := New(t.Context(), Config{ServiceTokenFile: token}), engine.Query{Type: engine.QueryService, URL: server.URL}

	var patient sync.WaitGroup
	for range 3 {
		hurried, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := host.Lookup(hurried, query)
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	}
	require.Eventually(t, func() bool { return calls.Load() > 0 }, time.Minute, time.Millisecond)
	assert.EqualValues(t, 1, calls.Load())
	patient.Go(func() {
		data, err := host.Lookup(t.Context(), query)
		assert.NoError(t, err)
		assert.Equal(t, `"Bearer t"`, string(data.JSON()))
	})
	close(release)
	patient.Wait()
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
