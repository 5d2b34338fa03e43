package offline

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// resourceIndex says where the JSON of each resource of a set is. The first
// look-up builds it, so policies that make none do not pay for it.
type resourceIndex struct {
	built  sync.Once
	json   spool.File
	byType map[ResourceID][]indexEntry
	// failure is the first error in writing or reading it.
	failure atomic.Pointer[error]
}

type indexEntry struct {
	namespace, name string
	serial          int
	json            spool.Extent
}

// LookupErr is set once a look-up has failed for a fault of a temporary file. No result can be
// trusted then: a policy may have taken a default for the answer, or may ignore its errors.
func (s *ResourceSet) LookupErr() error {
	if failure := s.index.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Find implements [objects.Store].
func (s *ResourceSet) Find(isType, isWanted func(ResourceID) bool) ([]*Resource, error) {
	index := &s.index
	index.built.Do(func() {
		index.byType = map[ResourceID][]indexEntry{}
		err := s.each(index.add)
		if err != nil {
			index.fail(err)
		}
	})
	if err := s.LookupErr(); err != nil {
		return nil, err
	}
	var found []*Resource
	for id, entries := range index.byType {
		if !isType(id) {
			continue
		}
		for _, entry := range entries {
			id.Namespace, id.Name = entry.namespace, entry.name
			if !isWanted(id) {
				continue
			}
			text, err := index.json.Bytes(entry.json)
			if err != nil {
				index.fail(err)
				return nil, err
			}
			found = append(found, &Resource{ID: id, JSON: text, Serial: entry.serial})
		}
	}
	slices.SortFunc(found, func(a, b *Resource) int { return cmp.Compare(a.Serial, b.Serial) })
	return found, nil
}

func (x *resourceIndex) fail(err error) { x.failure.CompareAndSwap(nil, &err) }

func (x *resourceIndex) add(resource *Resource) error {
	id := resource.ID
	if isReadAhead(id) {
		return nil
	}
	extent, err := x.json.Append(resource.JSON)
	key := cloneID(ResourceID{APIVersion: id.APIVersion, Kind: id.Kind})
	x.byType[key] = append(x.byType[key], indexEntry{strings.Clone(id.Namespace), strings.Clone(id.Name), resource.Serial, extent})
	return err
}
