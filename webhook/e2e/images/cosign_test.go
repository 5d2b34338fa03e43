//go:build e2e && linux

package images

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/cosign"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

const cosignScanType = "https://example.com/scan/v1"

// rerunsOffline runs a test again in a network namespace of its own, since cosign calls Sigstore's
// public services by default. It returns false in that second run, which has only loopback.
func rerunsOffline(t *testing.T) bool {
	const marker = "STILE_TEST_OFFLINE"
	if os.Getenv(marker) == t.Name() {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		require.NoError(t, err)
		defer func() { _ = unix.Close(socket) }()
		loopback, err := unix.NewIfreq("lo")
		require.NoError(t, err)
		loopback.SetUint16(unix.IFF_UP)
		require.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
		return false
	}
	t.Parallel()
	flags := "-rn"
	if os.Geteuid() == 0 {
		flags = "-n"
	}
	command := exec.CommandContext(t.Context(), "unshare", flags, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), marker+"="+t.Name())
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return true
}

// cosignTrial puts the same questions to cosign and to Stile.
type cosignTrial struct {
	*testing.T
	folder   string
	registry *testregistry.Registry
	isBundle bool
}

func (c cosignTrial) run(arguments ...string) error {
	command := exec.CommandContext(c.Context(), "cosign", arguments...)
	command.Dir, command.Env = c.folder, []string{"HOME=" + c.folder, "COSIGN_PASSWORD="}
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("cosign %s: %w: %s", strings.Join(arguments, " "), err, output)
	}
	return nil
}

func (c cosignTrial) format() string { return fmt.Sprint("--new-bundle-format=", c.isBundle) }

func (c cosignTrial) sign(verb string, image name.Digest, flags ...string) {
	offline := []string{verb, image.String(), "-y", "--key=ours.key", "--tlog-upload=false", "--use-signing-config=false", c.format()}
	require.NoError(c, c.run(append(offline, flags...)...))
}

func (c cosignTrial) write(file, content string) {
	require.NoError(c, os.WriteFile(filepath.Join(c.folder, file), []byte(content), 0o600))
}

func (c cosignTrial) attestor(key string) images.Attestor {
	pem, err := os.ReadFile(filepath.Join(c.folder, key))
	require.NoError(c, err)
	return images.Attestor{Key: string(pem), IgnoreTlog: true}
}

// askStile asks for signatures if there is no predicate type.
func (c cosignTrial) askStile(image name.Digest, a images.Attestor, predicateType string) (err error) {
	verifier, client := cosign.New(protocol.Settings{TUFMirror: c.folder}), new(registry.Pool).Client(nil, false)
	if predicateType == "" {
		_, err = verifier.Signatures(c.Context(), client, image, &a)
	} else {
		_, err = verifier.Attestations(c.Context(), client, image, &a, predicateType)
	}
	assert.False(c, registry.IsOutage(err), "%v", err)
	return err
}

func (c cosignTrial) agree(about string, isValid bool, image name.Digest, a images.Attestor, predicateType string, flags ...string) {
	c.Helper()
	arguments := []string{"verify", image.String(), c.format()}
	if predicateType != "" {
		arguments = []string{"verify-attestation", image.String(), c.format(), "--type=" + predicateType}
	}
	for key, value := range a.Annotations {
		arguments = append(arguments, "-a", key+"="+value)
	}
	err := c.run(append(arguments, flags...)...)
	assert.Equal(c, isValid, err == nil, "cosign, %s: %v", about, err)
	err = c.askStile(image, a, predicateType)
	assert.Equal(c, isValid, err == nil, "Stile, %s: %v", about, err)
}

// copySignature stores one image's signature as that of another.
func (c cosignTrial) copySignature(from, to name.Digest) {
	tag := func(image name.Digest) name.Tag {
		return image.Tag(strings.Replace(image.DigestStr(), ":", "-", 1) + ".sig")
	}
	if !c.isBundle {
		manifest, err := remote.Get(tag(from))
		require.NoError(c, err)
		require.NoError(c, remote.Put(tag(to), manifest))
		return
	}
	referrers, err := new(registry.Pool).Client(nil, false).Referrers(c.Context(), from)
	require.NoError(c, err)
	require.Len(c, referrers, 1)
	manifest, err := remote.Get(from.Digest(referrers[0].Digest.String()))
	require.NoError(c, err)
	manifest.Manifest = []byte(strings.ReplaceAll(string(manifest.Manifest), from.DigestStr(), to.DigestStr()))
	require.NoError(c, remote.Put(to.Tag("copy"), manifest))
}

func inEveryCosignLayout(t *testing.T, test func(cosignTrial)) {
	for _, isBundle := range []bool{true, false} {
		for _, hasAPI := range []bool{true, false} {
			t.Run(fmt.Sprintf("bundle=%t,referrersAPI=%t", isBundle, hasAPI), func(t *testing.T) {
				test(cosignTrial{t, t.TempDir(), testregistry.Start(t, testregistry.Options{HasReferrersAPI: hasAPI}), isBundle})
			})
		}
	}
}

func TestAgreesWithCosignOnWhatItSigns(t *testing.T) {
	if rerunsOffline(t) {
		return
	}
	inEveryCosignLayout(t, func(c cosignTrial) {
		require.NoError(c, c.run("generate-key-pair", "--output-key-prefix=ours"))
		c.write("theirs.pub", cosignsigner.NewKey(c).PublicKey)
		c.write("scan.json", `{"critical":0}`)
		c.write("trusted_root.json", cosignsigner.NewSigstore(c).TrustedRoot)
		signed, attested := c.registry.PushImage("app:signed"), c.registry.PushImage("app:attested")
		unsigned, copied := c.registry.PushImage("app:unsigned"), c.registry.PushImage("app:copied")
		c.sign("sign", signed, "-a", "stage=prod")
		c.sign("attest", attested, "--predicate=scan.json", "--type="+cosignScanType)
		c.sign("attest", attested, "--predicate=scan.json", "--type=custom")
		c.copySignature(signed, copied)

		flags := func(key string) []string {
			return []string{"--key=" + key, "--insecure-ignore-tlog=true", "--trusted-root=trusted_root.json"}
		}
		for _, q := range []struct {
			about, key, predicateType, stage string
			image                            name.Digest
			isValid                          bool
		}{
			{"signed", "ours.pub", "", "", signed, true},
			{"annotated", "ours.pub", "", "prod", signed, true},
			{"another annotation", "ours.pub", "", "test", signed, false},
			{"another key", "theirs.pub", "", "", signed, false},
			{"unsigned", "ours.pub", "", "", unsigned, false},
			{"a copied signature", "ours.pub", "", "", copied, false},
			{"attested", "ours.pub", cosignScanType, "", attested, true},
			{"attested, by a short type", "ours.pub", "custom", "", attested, true},
			{"attested as another type", "ours.pub", "vuln", "", attested, false},
			{"attested by another key", "theirs.pub", cosignScanType, "", attested, false},
			{"only signed", "ours.pub", cosignScanType, "", signed, false},
		} {
			a := c.attestor(q.key)
			if q.stage != "" {
				a.Annotations = map[string]string{"stage": q.stage}
			}
			c.agree(q.about, q.isValid, q.image, a, q.predicateType, flags(q.key)...)
		}
		err := c.askStile(copied, c.attestor("ours.pub"), "")
		assert.ErrorContains(c, err, "about another image")

		// The deliberate difference: cosign takes a bundle with any attestation for a signature.
		err = c.run(append([]string{"verify", attested.String(), c.format()}, flags("ours.pub")...)...)
		assert.Equal(c, c.isBundle, err == nil, "%v", err)
		err = c.askStile(attested, c.attestor("ours.pub"), "")
		assert.ErrorContains(c, err, "no signature was found")
	})
}

// cosign cannot sign without a key here, so it checks the test authority's signatures, and with them that they are like its own.
func TestAgreesWithCosignOnKeylessSignatures(t *testing.T) {
	if rerunsOffline(t) {
		return
	}
	inEveryCosignLayout(t, func(c cosignTrial) {
		const subject, issuer = "release@example.com", "https://id.example.com"
		s := cosignsigner.NewSigstore(c)
		c.write("trusted_root.json", s.TrustedRoot)
		good := s.Keyless(c, cosignsigner.Identity{Subject: subject, Issuer: issuer})
		a := images.Attestor{IsKeyless: true, TrustedRoot: s.TrustedRoot, Identities: []images.Identity{{Subjects: []string{"^release@"}, Issuers: []string{issuer}}}}
		flags := []string{"--trusted-root=trusted_root.json", "--certificate-identity-regexp=^release@", "--certificate-oidc-issuer=" + issuer}
		for _, q := range []struct {
			about                 string
			signer                *cosignsigner.Signer
			borrowsEntry, isValid bool
		}{
			{"signed", good, false, true},
			{"an unrelated Rekor entry", good, true, false},
			{"another subject", s.Keyless(c, cosignsigner.Identity{Subject: "other@example.com", Issuer: issuer}), false, false},
			{"no SCT", s.Keyless(c, cosignsigner.Identity{Subject: subject, Issuer: issuer, OmitsSCT: true}), false, false},
			{"another authority", cosignsigner.NewSigstore(c).Keyless(c, cosignsigner.Identity{Subject: subject, Issuer: issuer}), false, false},
		} {
			image, options := c.registry.PushImage("app:v1"), cosignsigner.Options{BorrowsEntry: q.borrowsEntry}
			if !c.isBundle {
				options.Layout = cosignsigner.Legacy
			}
			q.signer.Sign(c, image, options)
			q.signer.Attest(c, image, cosignScanType, map[string]int{"critical": 0}, options)
			c.agree(q.about, q.isValid, image, a, "", flags...)
			c.agree(q.about+", attested", q.isValid, image, a, cosignScanType, flags...)
		}
	})
}
