package gitrepo

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/gitserver"
)

// contents returns the text of each file that a URL names.
func contents(t *testing.T, cloner Cloner, url string) (texts []string, err error) {
	snapshot, path, err := cloner.Open(t.Context(), url)
	if err != nil {
		return nil, err
	}
	names, err := snapshot.Find([]string{path})
	for _, name := range names {
		content, readErr := snapshot.Read(name)
		require.NoError(t, readErr)
		texts = append(texts, string(content))
	}
	return texts, err
}

func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestEachFormOfURL(t *testing.T) {
	server := gitserver.Start(t)
	server.Commit("team/rules", "main", map[string]string{"a.yaml": "a", "pods/b.yml": "b", "pods/README.md": "no", ".hidden/c.yaml": "no"})
	server.Git("team/rules", "tag", "-a", "v1", "-m", "First")
	server.Commit("team/rules", "release/2", map[string]string{"pods/b.yml": "b2"})
	for _, c := range []struct{ rest, branch, want string }{
		{"", "", "a b"},
		{"/", "", "a b"},
		{"/main", "", "a b"},
		{"/main/pods/", "", "b"},
		{"/release/2", "", "a b2"},
		{"/release/2/pods/b.yml", "", "b2"},
		{"/v1/pods", "", "b"},
		{"", "release/2", "a b2"},
		{"/pods/", "release/2", "b2"},
		{"/a.yaml", "v1", "a"},
	} {
		texts, err := contents(t, Cloner{Branch: c.branch}, server.URL+"/team/rules"+c.rest)
		require.NoError(t, err, c)
		assert.Equal(t, c.want, strings.Join(texts, " "), c)
	}
	for _, c := range []struct{ path, branch, want string }{
		{"/team", "", "HOST/OWNER/REPOSITORY"},
		{"/team/rules/main/../../x", "", `without ".."`},
		{"/team/rules?ref=main", "", "cannot have ? or #"},
		{"/team/absent", "", "there is no such repository"},
		{"/team/rules/pods", "", "if it is a folder, add --git-branch"},
		{"/team/rules", "next", `no branch or tag "next"`},
		{"/team/rules/pots", "main", "/team/rules@main/pots: no such file or folder"},
	} {
		_, err := contents(t, Cloner{Branch: c.branch}, server.URL+c.path)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestARepositoryInASubgroupEndsInGit(t *testing.T) {
	at, err := parseAddress("https://git.example/group/team/rules.git/main/pods")
	require.NoError(t, err)
	assert.Equal(t, []string{"group/team/rules.git", "main/pods"}, []string{at.repository, at.rest})
}

func TestNoPathLeadsOutOfASnapshot(t *testing.T) {
	server := gitserver.Start(t)
	server.Commit("team/rules", "main", map[string]string{
		"shared/a.yaml": "a", "in/folder": "-> ../shared", "in/same.yaml": "-> folder/a.yaml", "in/round": "-> .",
		"up.yaml": "-> ../rules/shared/a.yaml", "absolute.yaml": "-> " + filepath.Join(t.TempDir(), "a.yaml"), "loop.yaml": "-> loop.yaml",
	})
	texts, err := contents(t, Cloner{}, server.URL+"/team/rules/main/in")
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, texts)

	snapshot, root, err := new(Cloner).Open(t.Context(), server.URL+"/team/rules")
	require.NoError(t, err)
	for _, name := range []string{root + "/up.yaml", root + "/absolute.yaml", root + "/../x.yaml", root + "x/a.yaml", "clone.go"} {
		_, err := snapshot.Read(name)
		assert.ErrorIs(t, err, errOutside, name)
	}
	_, err = snapshot.Find([]string{root})
	assert.ErrorContains(t, err, "up.yaml: this leads out of the Git repository")
	assert.ErrorContains(t, err, "loop.yaml: its links go on for too long")
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	server := gitserver.Start(t)
	server.Commit("private/rules", "main", map[string]string{"a.yaml": "a"})
	with := func(password, path string) string {
		return strings.Replace(server.URL, "://", "://"+gitserver.Username+":"+password+"@", 1) + path
	}
	_, path, err := new(Cloner).Open(t.Context(), with(gitserver.Password, "/private/rules"))
	require.NoError(t, err)
	assert.NotContains(t, path, gitserver.Password)

	for url, want := range map[string]string{
		with("hunter2", "/private/rules"):    "access is denied",
		with("hunter2", "/private"):          "HOST/OWNER/REPOSITORY",
		with("hunter2%zz", "/private/rules"): "not valid",
		with("hunter2/x", "/private/rules"):  "not valid",
	} {
		_, err := contents(t, Cloner{}, url)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	cloner := Cloner{Credentials: Credentials{gitserver.Username, gitserver.Password}}
	_, _, err = cloner.Open(t.Context(), server.URL+"/private/rules")
	require.NoError(t, err)
	_, _, err = cloner.Open(t.Context(), gitserver.Start(t).URL+"/private/rules")
	assert.ErrorContains(t, err, "with several hosts, put them in the URLs")
}

func TestACloneIsShallowAndBounded(t *testing.T) {
	server := gitserver.Start(t)
	server.Commit("team/rules", "large", map[string]string{"a.yaml": noise(200_000)})
	server.Commit("team/rules", "small", map[string]string{"a.yaml": "a"})
	server.Commit("team/rules", "packed", map[string]string{"a.yaml": strings.Repeat("a", 2_000_000)})
	similar, base := map[string]string{"a.yaml": "a"}, noise(50_000)
	for i := range 40 {
		similar[fmt.Sprint(i, ".yaml")] = fmt.Sprint(base, i)
	}
	server.Commit("team/rules", "deltas", similar)

	tight := Cloner{downloadBytes: 100_000, unpackedBytes: 1_000_000}
	_, err := contents(t, tight, server.URL+"/team/rules/small")
	require.NoError(t, err)
	for _, branch := range []string{"large", "packed", "deltas"} {
		_, err := contents(t, tight, server.URL+"/team/rules/"+branch)
		assert.ErrorIs(t, err, errTooLarge, branch)
	}
	texts, err := contents(t, Cloner{}, server.URL+"/team/rules/deltas/7.yaml")
	require.NoError(t, err)
	assert.Equal(t, []string{base + "7"}, texts)
}

func TestAServerThatIsNotGits(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"not that of a Git server": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Log in</html>") },
		"the status 502":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"it took longer than 1s":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		server := httptest.NewServer(handler)
		_, err := contents(t, Cloner{duration: time.Second}, server.URL+"/team/rules")
		assert.ErrorContains(t, err, want)
		server.Close()
	}
}
