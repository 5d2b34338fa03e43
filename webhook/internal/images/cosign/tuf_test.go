package cosign

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/theupdateframework/go-tuf/v2/metadata"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
)

// repository is a TUF repository in a folder.
type repository struct {
	folder, root string
	signer       signature.Signer
}

func newRepository(t *testing.T, trustedRoot string) *repository {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	signer, err := signature.LoadSigner(private, crypto.Hash(0))
	require.NoError(t, err)
	key, err := metadata.KeyFromPublicKey(public)
	require.NoError(t, err)
	first := metadata.Root(time.Now().Add(time.Hour))
	first.Signed.ConsistentSnapshot = false
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		require.NoError(t, first.Signed.AddKey(key, role))
	}
	r := &repository{folder: t.TempDir(), signer: signer}
	r.root = base64.StdEncoding.EncodeToString(writeRole(t, r, "root.json", first))
	r.publish(t, map[string]string{"trusted_root.json": trustedRoot})
	return r
}

func (r *repository) publish(t *testing.T, files map[string]string) {
	expiry := time.Now().Add(time.Hour)
	targets := metadata.Targets(expiry)
	require.NoError(t, os.MkdirAll(filepath.Join(r.folder, "targets"), 0o700))
	for target, content := range files {
		file, err := metadata.TargetFile().FromBytes(target, []byte(content), "sha256")
		require.NoError(t, err)
		targets.Signed.Targets[target] = file
		require.NoError(t, os.WriteFile(filepath.Join(r.folder, "targets", target), []byte(content), 0o600))
	}
	writeRole(t, r, "targets.json", targets)
	writeRole(t, r, "snapshot.json", metadata.Snapshot(expiry))
	writeRole(t, r, "timestamp.json", metadata.Timestamp(expiry))
}

func writeRole[T metadata.Roles](t *testing.T, r *repository, file string, role *metadata.Metadata[T]) []byte {
	_, err := role.Sign(r.signer)
	require.NoError(t, err)
	text, err := role.ToBytes(false)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(r.folder, file), text, 0o600))
	return text
}

func TestAirGappedUseNeedsNoTUF(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s, key := cosignsigner.NewSigstore(f), cosignsigner.NewKey(f)
		f.fails(f.signatures(images.Attestor{IsKeyless: true}), "no signature was found")
		f.sign(key, how{TSA: s})
		f.fails(f.signatures(images.Attestor{IsKeyless: true}), "no certificate")
		f.fails(f.signatures(images.Attestor{Key: s.RekorKey}), "not made with this key")
		f.sign(s.Keyless(f, release), how{TSA: s})
		for _, a := range []images.Attestor{
			keyOf(key), keylessAt(s), {IsKeyless: true, TrustedRoot: s.TrustedRoot},
			{IsKeyless: true, Roots: s.Roots, IgnoreTlog: true, IgnoreSCT: true},
		} {
			f.passes(f.signatures(a))
		}
		assert.Zero(f, f.tufCalls.Load())

		f.errs(f.signatures(images.Attestor{IsKeyless: true}), "503")
		f.errs(f.signatures(images.Attestor{Key: key.PublicKey}), "503")
	})
}

func TestTrustComesFromTUF(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Bundle, true), cosignsigner.NewSigstore(t)
	r := newRepository(t, s.TrustedRoot)
	mirror, calls := serve(t, http.FileServer(http.Dir(r.folder)))
	f.sign(s.Keyless(t, release), how{})

	var burst sync.WaitGroup
	for range 10 {
		burst.Go(func() { f.passes(f.signatures(images.Attestor{IsKeyless: true, TUFMirror: mirror, TUFRoot: r.root})) })
	}
	burst.Wait()
	assert.EqualValues(t, 5, calls.Load(), "a newer root, three roles and the target, once")

	f.passes(f.signatures(images.Attestor{IsKeyless: true, TUFMirror: mirror, TUFRootPath: mirror + "/root.json"}))
	f.errs(f.signatures(images.Attestor{IsKeyless: true, TUFMirror: mirror, TUFRoot: newRepository(t, s.TrustedRoot).root}), "the trust root of")
	f.errs(f.signatures(images.Attestor{IsKeyless: true, TUFMirror: "file://" + r.folder, TUFRoot: r.root}), "must be an HTTP address")

	f.verifier = New(protocol.Settings{TUFMirror: "file://" + r.folder, TUFRootPath: filepath.Join(r.folder, "root.json")})
	f.passes(f.signatures(images.Attestor{IsKeyless: true}))
}

func TestARepositoryMayHaveAFileForEachKey(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Bundle, true), cosignsigner.NewSigstore(t)
	r := newRepository(t, "")
	r.publish(t, map[string]string{"fulcio_v1.crt.pem": s.Roots, "ctfe.pub": s.CTLogKey, "rekor.pub": s.RekorKey})
	f.verifier = New(protocol.Settings{TUFMirror: r.folder, TUFRoot: r.root})
	f.sign(s.Keyless(t, release), how{})
	f.passes(f.signatures(images.Attestor{IsKeyless: true}))
}

func TestWithoutAnIdentityAnAttestationMustStillBeUnderTheTrustRoot(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Bundle, true), cosignsigner.NewSigstore(t)
	r := newRepository(t, s.TrustedRoot)
	v := New(protocol.Settings{TUFMirror: r.folder, TUFRoot: r.root})
	f.attest(cosignsigner.NewKey(t), 1, how{})
	f.attest(cosignsigner.NewSigstore(t).Keyless(t, release), 2, how{})
	_, err := v.Attestations(t.Context(), f.client, f.image, &images.Attestor{IsKeyless: true}, scanType)
	f.fails(err, "no trusted authority")

	f.attest(s.Keyless(t, release), 3, how{})
	statements, err := v.Attestations(t.Context(), f.client, f.image, &images.Attestor{IsKeyless: true}, scanType)
	require.NoError(t, err)
	assert.Len(t, statements, 1)
}

func TestTheTrustRootIsRefreshed(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Bundle, true), cosignsigner.NewSigstore(t)
	r := newRepository(t, cosignsigner.NewSigstore(t).TrustedRoot)
	f.verifier = New(protocol.Settings{TUFMirror: r.folder, TUFRoot: r.root})
	f.sign(s.Keyless(t, release), how{})
	a := images.Attestor{IsKeyless: true}
	f.fails(f.signatures(a), "no trusted authority")

	r.publish(t, map[string]string{"trusted_root.json": s.TrustedRoot})
	f.fails(f.signatures(a), "no trusted authority")
	f.verifier.repositories.now = func() time.Time { return time.Now().Add(2 * tufRefresh) }
	assert.Eventually(t, func() bool { return f.signatures(a) == nil }, time.Minute, 10*time.Millisecond)
}

func TestAStalledMirrorDoesNotOutlastTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	mirror, _ := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	}))
	cache := newTUFCache(protocol.Settings{TUFMirror: mirror})
	_, err := cache.get(ctx, cache.host)
	assert.ErrorIs(t, err, context.Canceled)
}
