package registry

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const tag = "1.0"

// Push adds an unsigned image that no one has seen, in a repository of its own.
func (r *Registry) Push(ctx context.Context) (workload.Image, error) {
	const layerBytes, layers = 256, 1
	content, err := random.Image(layerBytes, layers)
	if err != nil {
		return workload.Image{}, err
	}
	digest, err := content.Digest()
	if err != nil {
		return workload.Image{}, err
	}
	image := workload.Image{Repository: fmt.Sprintf("%s/shop/app-%.12s", r.public.Listener.Addr(), digest.Hex), Tag: tag, Digest: digest.String()}
	reference, err := name.NewTag(r.privately(image.Tagged()))
	if err != nil {
		return workload.Image{}, err
	}
	return image, remote.Write(reference, content, remote.WithContext(ctx))
}

// privately moves a reference to the registry's private address.
func (r *Registry) privately(reference string) string {
	return r.private.Listener.Addr().String() + strings.TrimPrefix(reference, r.public.Listener.Addr().String())
}

// Publisher signs images with the cosign on PATH, which calls other hosts unless it is confined to loopback.
type Publisher struct {
	// PublicKey is in PEM.
	PublicKey string

	registry *Registry
	home     string
}

// NewPublisher makes a key pair in the folder home.
func (r *Registry) NewPublisher(ctx context.Context, home string) (*Publisher, error) {
	p := &Publisher{registry: r, home: home}
	if err := p.cosign(ctx, "generate-key-pair"); err != nil {
		return nil, err
	}
	key, err := os.ReadFile(filepath.Join(home, "cosign.pub"))
	p.PublicKey = string(key)
	return p, err
}

// Publish pushes and signs so many new images. The signatures are under tags, where Kyverno looks by default.
func (p *Publisher) Publish(ctx context.Context, count int) (images []workload.Image, _ error) {
	args := []string{"sign", "--yes", "--key=cosign.key", "--tlog-upload=false", "--use-signing-config=false", "--new-bundle-format=false"}
	for range count {
		image, err := p.registry.Push(ctx)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
		args = append(args, p.registry.privately(image.Repository+"@"+image.Digest))
	}
	return images, p.cosign(ctx, args...)
}

func (p *Publisher) cosign(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, "cosign", args...)
	command.Dir, command.Env = p.home, []string{"HOME=" + p.home, "COSIGN_PASSWORD="}
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("cosign %s: %w: %s", args[0], err, output)
	}
	return nil
}
