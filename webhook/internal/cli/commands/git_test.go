package commands

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/gitserver"
)

// serveShop enters the shop, and serves its files as the folder "shop" of the branch "stable".
func serveShop(t *testing.T, repository string) (server *gitserver.Server, url string) {
	enterShop(t)
	names, err := filepath.Glob("*.yaml")
	require.NoError(t, err)
	content := map[string]string{}
	for _, name := range names {
		content["shop/"+name] = readFixture(t, name)
	}
	server = gitserver.Start(t)
	server.Commit(repository, "stable", content)
	return server, server.URL + "/" + repository
}

func TestApplyReadsAGitRepository(t *testing.T) {
	_, url := serveShop(t, "private/rules")
	const login = " --username " + gitserver.Username + " --password " + gitserver.Password
	for _, line := range []string{
		"apply URL/stable/shop/policies.yaml -r resources.yaml",
		"apply URL/shop/ --git-branch stable -r resources.yaml",
		"apply policies.yaml -b stable -r URL/shop/resources.yaml",
		"apply URL/stable -r URL/stable/shop/resources.yaml",
	} {
		run := runLine(t, strings.ReplaceAll(line, "URL", url)+login, "")
		assert.Contains(t, run.stdout, "pass: 2, fail: 1", "%s: %s", line, run.stderr)
	}
	run := runLine(t, "apply policies.yaml "+url+"/stable -r resources.yaml", "")
	assert.Equal(t, commandRun{status: 1, stderr: "stile: cannot clone " + url + ": access is denied; check the URL, the user name and the password\n"}, run)
}

func TestTestReadsAGitRepository(t *testing.T) {
	_, url := serveShop(t, "team/rules")
	for line, want := range map[string]string{
		"test URL/stable":           "/team/rules@stable/shop/kyverno-test.yaml (4 tests)",
		"test URL/shop -b stable":   "4 tests passed and 0 tests failed",
		"test . URL/shop -b stable": "8 tests passed and 0 tests failed",
	} {
		run := runLine(t, strings.ReplaceAll(line, "URL", url), "")
		assert.Zero(t, run.status, run.stderr)
		assert.Contains(t, run.stdout, want)
	}
}

func TestATestInARepositoryCannotReadTheDisk(t *testing.T) {
	server, url := serveShop(t, "team/rules")
	absolute, err := filepath.Abs("resources.yaml")
	require.NoError(t, err)
	for _, path := range []string{absolute, "../../../../resources.yaml"} {
		manifest := strings.Replace(readFixture(t, manifestFile), "[resources.yaml]", "["+path+"]", 1)
		server.Commit("team/rules", "stable", map[string]string{"shop/" + manifestFile: manifest})
		run := runLine(t, "test "+url+"/stable", "")
		assert.Equal(t, 1, run.status)
		assert.Contains(t, run.stdout, "resources.yaml: this leads out of the Git repository")
	}
}

func TestARefusedURLIsShownWithoutCredentials(t *testing.T) {
	run := runLine(t, "scan -r https://robot:hunter2@example.com/dump.yaml?token=hunter2", "")
	assert.Contains(t, run.stderr, "https://example.com/dump.yaml: a URL is not supported here")
}
