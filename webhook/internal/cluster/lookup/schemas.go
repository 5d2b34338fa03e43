package lookup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/flight"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// maxSchemaBytes bounds the schemas that are kept, as JSON.
	maxSchemaBytes = 8 << 20
	// publishedSchemaLife is how long a schema that is not a CRD's is believed. No watch shows its changes.
	publishedSchemaLife = time.Minute
)

// schemas keeps the schemas that mutations have asked for.
type schemas struct {
	flights flight.Group[string, engine.Data]

	mu    sync.Mutex
	kept  map[kube.Resource]keptSchema
	bytes int
}

type keptSchema struct {
	data  engine.Data
	bytes int
	// changes is discovery's count from before the schema was read.
	changes uint64
	// expires is zero for a CRD's schema.
	expires time.Time
}

// schema answers an [engine.QuerySchema].
func (h *Host) schema(ctx context.Context, query engine.Query) (engine.Data, error) {
	found, err := h.config.Discovery.Find(ctx, query.APIVersion, query.Kind)
	if errors.Is(err, kube.ErrNotServed) {
		return engine.Data{}, nil
	}
	if err != nil {
		return engine.Data{}, err
	}
	served, changes := found[0], h.config.Discovery.Changes()
	kept, isKept := h.schemas.get(served.Resource)
	isKept = isKept && kept.changes == changes
	if isKept && (kept.expires.IsZero() || time.Now().Before(kept.expires)) {
		return kept.data, nil
	}
	data, err := h.schemas.flights.Share(ctx, fmt.Sprint(served.Resource, changes), func(ctx context.Context) (engine.Data, error) {
		return h.loadSchema(ctx, served, changes)
	})
	if err != nil && isKept {
		return kept.data, nil // Through an outage, the last one serves.
	}
	return data, err
}

func (h *Host) loadSchema(ctx context.Context, served kube.Served, changes uint64) (engine.Data, error) {
	loaded := keptSchema{changes: changes}
	schema, err := definedSchema(ctx, h.config.Client, served)
	// Built-in and aggregated kinds have no CRD, and a command's user may have no right to read one.
	if kube.IsNotFound(err) || kube.IsUnauthorized(err) {
		loaded.expires = time.Now().Add(publishedSchemaLife)
		schema, err = publishedSchema(ctx, h.config.Client, served)
	}
	if err != nil {
		return engine.Data{}, err
	}
	loaded.data, err = dataOf(schema)
	if err != nil {
		return engine.Data{}, err
	}
	const perEntry = 256
	loaded.bytes = perEntry + len(loaded.data.JSON())
	for range h.schemas.put(served.Resource, loaded) {
		h.config.Dropped("schemas")
	}
	return loaded.data, nil
}

func (s *schemas) get(resource kube.Resource) (keptSchema, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, ok := s.kept[resource]
	return kept, ok
}

// put makes room by forgetting schemas at random, and returns how many.
func (s *schemas) put(resource kube.Resource, schema keptSchema) (forgotten int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept == nil {
		s.kept = map[kube.Resource]keptSchema{}
	}
	s.bytes += schema.bytes - s.kept[resource].bytes
	s.kept[resource] = schema
	for other, kept := range s.kept {
		if s.bytes <= maxSchemaBytes {
			break
		}
		delete(s.kept, other)
		s.bytes -= kept.bytes
		forgotten++
	}
	return forgotten
}
