package cosign

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	// A trust root is refreshed in the background after tufRefresh. If that fails, it serves until tufLife is over.
	tufRefresh = time.Hour
	tufLife    = 24 * time.Hour
	tufRetry   = 10 * time.Second
	tufTimeout = time.Minute
)

// tufSource is a repository, and the root.json with which trust in it starts.
type tufSource struct{ mirror, root, rootPath string }

// tufCache keeps the trust roots of TUF repositories in memory.
type tufCache struct {
	host    tufSource
	now     func() time.Time
	results memo.Cache[tufSource, *tufResult]
}

type tufResult struct {
	trusted *root.TrustedRoot
	err     error
	// refreshAt is in Unix nanoseconds.
	refreshAt atomic.Int64
}

func newTUFCache(settings protocol.Settings) *tufCache {
	return &tufCache{host: tufSource{cmp.Or(settings.TUFMirror, tuf.DefaultMirror), settings.TUFRoot, settings.TUFRootPath}, now: time.Now}
}

func (c *tufCache) sourceOf(a *images.Attestor) tufSource {
	source := tufSource{cmp.Or(a.TUFMirror, c.host.mirror), a.TUFRoot, a.TUFRootPath}
	if source == (tufSource{mirror: c.host.mirror}) {
		return c.host
	}
	return source
}

// get returns a repository's trust root. Every error is an outage, since none says anything about an image.
func (c *tufCache) get(ctx context.Context, source tufSource) (*root.TrustedRoot, error) {
	// A load outlives those who wait for it, or one that is slower than a webhook's deadline would never end.
	result, err := c.results.Get(ctx, source, func(context.Context) (*tufResult, time.Duration, error) {
		return c.load(source).kept()
	})
	if err == nil {
		err = result.err
	}
	if err != nil {
		return nil, registry.Outage(fmt.Errorf("the trust root of %s: %w", source.mirror, err))
	}
	due := result.refreshAt.Load()
	if c.now().UnixNano() > due && result.refreshAt.CompareAndSwap(due, c.now().Add(tufTimeout).UnixNano()) {
		go c.refresh(source)
	}
	return result.trusted, nil
}

func (r *tufResult) kept() (*tufResult, time.Duration, error) {
	if r.err != nil {
		return r, tufRetry, nil
	}
	return r, tufLife, nil
}

func (c *tufCache) refresh(source tufSource) {
	result := c.load(source)
	if result.err != nil {
		return
	}
	c.results.Forget(source)
	_, _ = c.results.Get(context.Background(), source, func(context.Context) (*tufResult, time.Duration, error) { return result.kept() })
}

func (c *tufCache) load(source tufSource) *tufResult {
	ctx, cancel := context.WithTimeout(context.Background(), tufTimeout)
	defer cancel()
	result := &tufResult{}
	result.err = guard(func() (err error) {
		// Only the operator's mirror may be a folder, since a tenant can name a mirror too.
		result.trusted, err = source.fetch(ctx, source.mirror == c.host.mirror)
		return err
	})
	result.refreshAt.Store(c.now().Add(tufRefresh).UnixNano())
	return result
}

func (s tufSource) fetch(ctx context.Context, readsFiles bool) (*root.TrustedRoot, error) {
	first, err := s.firstRoot(ctx)
	if err != nil {
		return nil, fmt.Errorf("root.json: %w", err)
	}
	// Even without a cache the library looks for one, by default in the working directory.
	client, err := tuf.New(&tuf.Options{
		Root: first, RepositoryBaseURL: s.mirror, Fetcher: tufFetcher{ctx, readsFiles},
		DisableLocalCache: true, CachePath: os.DevNull,
	})
	if err != nil {
		return nil, err
	}
	text, err := client.GetTarget("trusted_root.json")
	// The library has no type for the error about a target that the signed list lacks.
	if err != nil && strings.HasSuffix(err.Error(), "trusted_root.json not found") {
		return rootFromKeyFiles(client)
	}
	if err != nil {
		return nil, err
	}
	return root.NewTrustedRootFromJSON(text)
}

// rootFromKeyFiles reads a repository from before trusted_root.json, which has a target for each key.
func rootFromKeyFiles(client *tuf.Client) (*root.TrustedRoot, error) {
	var files [3]string
	for i, target := range []string{"fulcio_v1.crt.pem", "ctfe.pub", "rekor.pub"} {
		content, err := client.GetTarget(target)
		if err != nil {
			return nil, fmt.Errorf("there is no trusted_root.json, and: %w", err)
		}
		files[i] = string(content)
	}
	chain, chainErr := parseCertificates(files[0], maxIntermediates+1)
	ctLogs, ctErr := parseLog(files[1], "")
	rekorLogs, rekorErr := parseLog(files[2], "")
	err := errors.Join(chainErr, ctErr, rekorErr)
	if err != nil {
		return nil, err
	}
	authority := &root.FulcioCertificateAuthority{Root: chain[len(chain)-1], Intermediates: chain[:len(chain)-1]}
	return root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{authority}, ctLogs, nil, rekorLogs)
}

func (s tufSource) firstRoot(ctx context.Context) ([]byte, error) {
	switch {
	case s.rootPath != "":
		return tufFetcher{ctx, true}.read(s.rootPath, maxTrustedRootBytes)
	case s.root != "":
		return base64.StdEncoding.DecodeString(s.root)
	}
	return tuf.DefaultRoot(), nil
}

// tufFetcher holds a context because the library passes none.
type tufFetcher struct {
	ctx        context.Context
	readsFiles bool
}

func (f tufFetcher) DownloadFile(address string, limit int64, _ time.Duration) ([]byte, error) {
	content, err := f.read(address, min(limit, maxTrustedRootBytes))
	// This is how the library learns that there is no newer root. A bucket says 403 for a missing file.
	if errors.Is(err, registry.ErrNotFound) || errors.Is(err, registry.ErrDenied) || errors.Is(err, fs.ErrNotExist) {
		return nil, &metadata.ErrDownloadHTTP{StatusCode: http.StatusNotFound, URL: address}
	}
	return content, err
}

func (f tufFetcher) read(address string, limit int64) ([]byte, error) {
	if strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://") {
		return call(f.ctx, http.MethodGet, address, nil, limit)
	}
	if !f.readsFiles {
		return nil, errors.New("a policy's mirror must be an HTTP address")
	}
	path := strings.TrimPrefix(address, "file://")
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a file of at most %d bytes", path, limit)
	}
	return os.ReadFile(path)
}
