// Package gitserver serves repositories to tests, through Git's own HTTP backend on the loopback address.
package gitserver

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The credentials that the server wants for the repositories of the owner "private".
const (
	Username = "robot"
	Password = "open-sesame"
)

// Server is a Git server that ends with its test.
type Server struct {
	URL  string
	t    *testing.T
	root string
}

// Start starts a server without repositories.
func Start(t *testing.T) *Server {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	root := t.TempDir()
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		username, password, _ := r.BasicAuth()
		if strings.HasPrefix(r.URL.Path, "/private/") && (username != Username || password != Password) {
			http.Error(w, "refused "+username+":"+password, http.StatusUnauthorized) // A client must not repeat this.
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &Server{server.URL, t, root}
}

// Commit adds files to a branch of "OWNER/NAME". A new branch starts from the
// last commit. A content of "-> TARGET" makes a link.
func (s *Server) Commit(repository, branch string, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(s.root, repository, name)
		require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o750))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(s.t, os.Symlink(target, path))
		} else {
			require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	s.Git(repository, "init")
	s.Git(repository, "checkout", "-B", branch)
	s.Git(repository, "add", ".")
	s.Git(repository, "commit", "-m", "Add files")
}

// Git runs a command in a repository, without the settings of the user or of a hook that runs the test.
func (s *Server) Git(repository string, args ...string) {
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir = filepath.Join(s.root, repository)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	require.NoError(s.t, err, string(output))
}
