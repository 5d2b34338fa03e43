package live

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"nhooyr.io/websocket" //nolint:staticcheck // The library has moved, and marks all of itself as deprecated.
	"nhooyr.io/websocket/wsjson"
)

const (
	policy    = "# why\napiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p} # é\n"
	pod       = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n"
	exception = `{"apiVersion": "kyverno.io/v2", "kind": "PolicyException"}` + "\n"
)

func serve(t *testing.T, config Config) string {
	t.Helper()
	config.Log = slog.New(slog.DiscardHandler)
	if config.Site == nil {
		config.Site = fstest.MapFS{}
	}
	handler, err := Start(t.Context(), config)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type message struct {
	filesMessage
	Line  string
	Count int
}

// connect returns a function that gives the next message after the greeting.
//
//nolint:staticcheck // The library has moved, and marks all of itself as deprecated.
func connect(t *testing.T, url string) func() message {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, url+"/live", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {url}}}) //nolint:bodyclose // Dial does.
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	next := func() (m message) {
		require.NoError(t, wsjson.Read(ctx, conn, &m))
		return m
	}
	require.Equal(t, "hello", next().Type)
	return next
}

func save(t *testing.T, dir, name, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".saving"), []byte(text), 0o600))
	require.NoError(t, os.Rename(filepath.Join(dir, ".saving"), filepath.Join(dir, name)))
}

func decision(name any) string {
	return fmt.Sprintf(`{"version":1,"phase":"validate","outcome":"denied","name":"%v"}`, name)
}

func TestSiteAndItsGuards(t *testing.T) {
	url := serve(t, Config{Site: fstest.MapFS{"index.html": {Data: []byte(`<meta name="stile-live" content="off">`)}, "a.wasm": {}}})
	get := func(url, host, origin string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(t, err)
		request.Host = host
		request.Header.Set("Origin", origin)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Content-Type"), body)
	}
	assert.Equal(t, `200 text/html; charset=utf-8 <meta name="stile-live" content="on">`, get(url, "localhost:1", "http://localhost:1"))
	assert.Equal(t, "200 application/wasm ", get(url+"/a.wasm", "", ""))
	assert.Regexp(t, "^503 .*make playground", get(serve(t, Config{}), "", ""))
	for _, path := range []string{"/", "/live"} {
		assert.Regexp(t, "^403 .*Host", get(url+path, "other.example", ""))
		for _, origin := range []string{"http://other.example", "http://127.0.0.1:1", "null"} {
			assert.Regexp(t, "^403 .*Origin", get(url+path, "", origin))
		}
	}
}

func TestSavedFilesReachThePage(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(policy+"---\n"+pod, "\n", "\r\n"))
	require.NoError(t, err)
	save(t, dir, "a.yaml", wide)
	save(t, dir, "b.JSON", "\uFEFF"+exception)
	save(t, dir, "kyverno-test.yaml", "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\nresults: [{patchedResources: patched.yaml}]\n")
	save(t, dir, "patched.yaml", pod)
	save(t, dir, "values.yaml", "replicas: 2\n")
	save(t, dir, "large.yaml", strings.Repeat("#", maxFileBytes+1))
	save(t, outside, "private.yaml", pod)
	require.NoError(t, os.Symlink(filepath.Join("..", filepath.Base(outside), "private.yaml"), filepath.Join(dir, "link.yaml")))
	next := connect(t, serve(t, Config{Watch: dir}))
	assert.Equal(t, filesMessage{"files", []string{"a.yaml", "b.JSON"}, policy, pod, exception, []string{
		"large.yaml: left out: larger than 1 MiB", "link.yaml: the link is not followed: it is broken, is absolute or leads out of the folder",
	}}, next().filesMessage)

	save(t, dir, "a.yaml", "spec: [\n---\n"+pod)
	broken := next()
	assert.Equal(t, "spec: [\n", broken.Policies)
	assert.Equal(t, pod, broken.Resources)

	require.NoError(t, os.Remove(filepath.Join(dir, "a.yaml")))
	assert.Equal(t, []string{"b.JSON"}, next().Names)
}

func TestSorting(t *testing.T) {
	sorted := func(text string) *filesMessage { return new(sorter).sort([]savedFile{{"f.yaml", []byte(text)}}, nil) }
	assert.Equal(t, "# licence\n---\n"+policy, sorted("%YAML 1.1\n# licence\n---\n"+policy+"...\n").Policies)
	assert.Equal(t, policy+"spec: [\n", sorted(policy+"spec: [").Policies)
	assert.Equal(t, pod+"a: |\n  ---\n", sorted(pod+"a: |\n  ---\n").Resources)
	list := sorted(`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Pod"},` + exception + `]}`)
	assert.JSONEq(t, exception, list.Exceptions)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Pod"}`, list.Resources)
	assert.Equal(t, []string{"f.yaml: line 4: the byte 0xE9 is not valid UTF-8 (the file may be in Latin-1 or Windows-1252: save it as UTF-8)"}, sorted(pod+"a: \xe9\n").Problems)
}

func TestAFollowedFileAppearsIsTruncatedAndRotates(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	next := connect(t, serve(t, Config{Follow: path}))
	save(t, dir, "log", strings.Join([]string{
		"level=INFO msg=serving", `{"time":"x","msg":"serving"}`, decision(strings.Repeat("x", maxLineBytes)),
		strings.Replace(decision(0), "1", "2", 1), "[pod/a/b] 2026-01-01T00:00:00Z " + decision(1) + "\r\n",
	}, "\n"))
	assert.Equal(t, decision(1), next().Line)
	for _, name := range []string{"2", "longer than before"} {
		require.NoError(t, os.WriteFile(path, []byte(decision(name)+"\n"), 0o600))
		assert.Equal(t, decision(name), next().Line)
	}
	require.NoError(t, os.Rename(path, path+".1"))
	save(t, dir, "log", decision(3)+"\n")
	assert.Equal(t, decision(3), next().Line)
}

func TestASlowPageIsToldWhatItLostAndGetsTheFiles(t *testing.T) {
	const total = 3 * maxRecent
	stdin, log := io.Pipe()
	dir := t.TempDir()
	url := serve(t, Config{Follow: "-", Stdin: stdin, Watch: dir})
	next := connect(t, url)
	padding := strings.Repeat("x", 20<<10)
	for i := range total {
		fmt.Fprintln(log, decision(fmt.Sprint(padding, i)))
	}
	require.NoError(t, log.Close())
	save(t, dir, "pod.yaml", pod)
	var received, lost int
	for hasFiles := false; received+lost < total || !hasFiles; {
		m := next()
		if m.Type == "decision" {
			require.Equal(t, decision(fmt.Sprint(padding, received+lost)), m.Line)
			received++
		}
		lost, hasFiles = lost+m.Count, hasFiles || m.Resources == pod
	}
	assert.Positive(t, lost)

	next = connect(t, url)
	assert.Equal(t, pod, next().Resources)
	assert.Equal(t, decision(fmt.Sprint(padding, total-maxRecent)), next().Line)
}
