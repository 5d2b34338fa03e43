//go:build e2e

package incluster

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// lastRelease registers paths without a secret.
const lastRelease = "0326698"

func buildLastRelease(t *testing.T) (program string) {
	dir := t.TempDir()
	archive, program := filepath.Join(dir, "source.tar"), filepath.Join(dir, "stile")
	output, err := exec.Command("git", "-C", root, "archive", "--output", archive, lastRelease).CombinedOutput()
	require.NoError(t, err, "this test needs commit %s; in a shallow clone, run git fetch --unshallow\n%s", lastRelease, output)
	output, err = exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput()
	require.NoError(t, err, string(output))
	// With -trimpath, Go's cache does not depend on the folder.
	output, err = exec.Command("go", "build", "-C", dir, "-trimpath", "-o", program, "./webhook/cmd/stile").CombinedOutput()
	require.NoError(t, err, string(output))
	return program
}

var tlsSecret, pathSecret = kube.Secrets.Path("stile-system", "stile-tls"), kube.Secrets.Path("stile-system", "stile-path")

func TestUpgradeAndRotation(t *testing.T) {
	t.Parallel()
	flags := []string{"--certificate-overlap", "3s"}
	c := newClusterWith(t, buildLastRelease(t))
	s, first := c.serve(flags...)
	replicas := []*replica{first, s.start(flags...)}
	require.Empty(t, s.prefix)
	c.enforce(generating("kept", "", "synchronize: true,", "one"))
	c.mustApply(namespace("kept", "kept"))
	generated := settingsIn("kept")
	c.awaitIn(generated, `"a":"one"`)
	generatedUID, certificate := c.uid(generated), c.read(tlsSecret)

	t.Log("upgrading")
	stop := c.load(4)
	defer stop()
	first.awaitMoreReviews()
	s.c.program = binary
	s.c.install()
	for i, old := range replicas {
		replicas[i] = s.start(flags...)
		old.terminate()
	}
	s.awaitNewPath()
	t.Logf("%d requests were sent during the upgrade", stop())
	assert.Equal(t, certificate, c.read(tlsSecret))
	c.mustApply(generating("kept", "", "synchronize: true,", "two"))
	c.awaitIn(generated, `"a":"two"`)
	assert.Equal(t, generatedUID, c.uid(generated))

	stop = c.load(4)
	defer stop()
	prefixes := []string{s.prefix}
	t.Log("deleting the path's Secret")
	c.delete(pathSecret)
	s.awaitNewPath()
	prefixes = append(prefixes, s.prefix)

	t.Log("ageing the path's Secret")
	c.patch(pathSecret, `{"metadata": {"annotations": {"stile-policy.io/rotated": "2020-01-01T00:00:00Z"}}}`)
	s.awaitNewPath()
	prefixes = append(prefixes, s.prefix)

	t.Log("rotating the CA")
	oldBundle, oldCertificate := c.certificate()
	c.delete(tlsSecret)
	require.Eventually(t, func() bool {
		bundle, stored := c.certificate()
		return stored != "" && stored != oldCertificate && !strings.Contains(bundle, oldBundle)
	}, patience, glance)
	c.takesANewPolicy("after-the-rotations", "Secret")
	t.Logf("%d requests were sent during the rotations", stop())

	_, stored := c.certificate()
	for _, r := range replicas {
		assert.Equal(t, stored, r.served())
		assert.Zero(t, r.refusals("address"))
		for _, prefix := range prefixes {
			assert.NotContains(t, r.logged(), strings.TrimPrefix(prefix, "/secret-"))
		}
	}
}

// awaitNewPath waits until another prefix is registered, and every replica takes that one and no longer the last.
func (s *service) awaitNewPath() {
	c, last := s.c, s.prefix
	c.t.Helper()
	require.Eventually(c.t, func() bool { return c.registeredPrefix() != last }, patience, glance)
	s.prefix = c.registeredPrefix()
	c.awaitIn(validating, s.prefix)
	who := caller{address: apiServerAddress}
	for _, r := range s.replicas {
		r.serves(who)
		c.await("HTTP 404", func() string { return who.ask(r, last+"/validate/fail", "bad") })
	}
}
