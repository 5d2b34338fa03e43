package offline

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/engine/objects"
)

// NewHost answers look-ups from resources, and from live, if that is set, where they have no answer.
// It remembers answers, for a run in which nothing changes. registry, if set, is a [Cluster.Registry].
func NewHost(resources []*Resource, live, registry engine.Host) engine.Host {
	return withRegistry{&cachingHost{files: objects.NewHost(objects.Cluster{Objects: resources}, objects.User{}), live: live}, registry}
}

type withRegistry struct{ rest, registry engine.Host }

// Lookup implements [engine.Host].
func (h withRegistry) Lookup(ctx context.Context, q engine.Query) (engine.Data, error) {
	if q.Type == engine.QueryImages {
		return new(images.Mocks).Lookup(ctx, q, h.registry, registryAdvice)
	}
	return h.rest.Lookup(ctx, q)
}

type cachingHost struct {
	files   objects.Host
	live    engine.Host
	answers sync.Map
	bytes   atomic.Int64
}

type answer struct {
	data engine.Data
	err  error
}

// maxRememberedBytes bounds the answers that are kept, as JSON.
const maxRememberedBytes = 8 << 20

// Lookup implements [engine.Host].
func (h *cachingHost) Lookup(ctx context.Context, q engine.Query) (engine.Data, error) {
	if slices.ContainsFunc(q.Images, func(image engine.ImageQuery) bool { return image.SkipsCache }) {
		return h.live.Lookup(ctx, q)
	}
	imagesKey, namespace := "", q.Namespace
	if q.Images != nil && q.PullSecrets == nil {
		namespace = "" // It only says where those are.
	}
	if q.Images != nil { // The policy's namespace decides which credentials it may use.
		imagesKey = fmt.Sprintf("%#v %q %q", q.Images, q.PullSecrets, q.Policy.Namespace)
	}
	key := [...]string{
		string(q.Type), q.Policy.Group, q.APIVersion, q.Kind, q.Subresource, namespace, q.Name, q.Selector, q.Method, q.URL, string(q.Body),
		q.Resource, strconv.FormatBool(q.Optional), strconv.FormatBool(q.WithStatus), q.User.Username, strings.Join(q.User.Groups, "\n"), imagesKey,
	}
	if known, isKnown := h.answers.Load(key); isKnown {
		return known.(answer).data, known.(answer).err
	}
	var a answer
	isGiven := q.Type == engine.QueryConfigMap || h.files.Overrides(q)
	if h.live == nil || isGiven {
		a.data, a.err = h.files.Lookup(ctx, q)
	}
	if h.live != nil && (!isGiven || a.err != nil) {
		a.data, a.err = h.live.Lookup(ctx, q)
	}
	const perEntry = 512
	if h.bytes.Load() < maxRememberedBytes && ctx.Err() == nil {
		h.bytes.Add(int64(perEntry + len(q.Body) + len(imagesKey) + len(a.data.JSON())))
		h.answers.Store(key, a)
	}
	return a.data, a.err
}
