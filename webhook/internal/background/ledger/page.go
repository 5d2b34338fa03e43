package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// pageBytes bounds what one change rewrites. A larger entry has a page to itself.
const pageBytes = 256 << 10

// ErrLost is for a body whose Secret someone else has deleted.
var ErrLost = errors.New("its page of the ledger has been deleted")

// content is the value of one Secret. It is a stored format.
type content[N comparable] struct {
	Lines []*line[N] `json:"entries"`
}

type line[N comparable] struct {
	Entry[N]
	Tenant     string          `json:"tenant,omitempty"`
	Body       json.RawMessage `json:"body,omitempty"`
	isDeletion bool
}

func (l *line[N]) bytes() int { return noteBytes + len(l.Body) }

// page is one Secret, and the changes that it does not have yet.
type page[N comparable] struct {
	name    string
	bytes   int
	changes map[Key]*line[N]
	// revision counts its writes, which outdate what is cached.
	revision int
}

// pageFor leaves an entry in its page while that has room.
func (b *Book[N]) pageFor(size int, old *held[N]) *page[N] {
	fits := func(p *page[N], most int) bool { return p != nil && (p.bytes == 0 || p.bytes+size <= most) }
	switch {
	case old != nil && fits(old.page, 2*pageBytes):
		return old.page
	case !fits(b.newest, pageBytes):
		b.newest = &page[N]{name: b.store.NewName()}
	}
	return b.newest
}

func (b *Book[N]) change(p *page[N], l *line[N]) {
	if p.changes == nil {
		p.changes = map[Key]*line[N]{}
	}
	if replaced := p.changes[l.Key]; replaced != nil {
		b.unsavedBytes -= len(replaced.Body)
	}
	p.changes[l.Key], b.unsaved[p] = l, true
	b.unsavedBytes += len(l.Body)
	b.changed.Raise()
}

// Load must succeed before any other use. A page that cannot be read is logged, and left as it is.
func (b *Book[N]) Load(ctx context.Context, log *slog.Logger) error {
	heads, err := b.store.Client.ListMeta(ctx, b.store.Selection(), func(*kube.Meta) bool { return true })
	slices.SortFunc(heads, func(a, b *kube.Meta) int { return strings.Compare(a.Name, b.Name) })
	for i := 0; i < len(heads) && err == nil; i++ {
		var c content[N]
		_, err = b.store.Read(ctx, heads[i].Name, &c)
		if errors.Is(err, blob.ErrUnreadable) {
			log.Error("a page of the ledger is passed over", "error", err)
			err = nil
		} else if err == nil {
			b.adopt(&page[N]{name: heads[i].Name}, c)
		}
	}
	return err
}

func (b *Book[N]) adopt(p *page[N], c content[N]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, l := range slices.DeleteFunc(c.Lines, func(l *line[N]) bool { return l == nil }) {
		b.delete(l.Key) // The last leader may have died as it moved the entry to this, newer, page.
		b.add(l, p)
	}
	b.newest = p
}

// Save writes all the changes so far.
func (b *Book[N]) Save(ctx context.Context) error {
	select {
	case b.saving <- struct{}{}:
		defer func() { <-b.saving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	b.mu.Lock()
	// The newest first, so that an entry that moves is never in no page.
	pages := slices.SortedFunc(maps.Keys(b.unsaved), func(a, b *page[N]) int { return strings.Compare(b.name, a.name) })
	changes := make([]map[Key]*line[N], len(pages))
	for i, p := range pages {
		changes[i] = maps.Clone(p.changes)
	}
	b.mu.Unlock()
	for i, p := range pages {
		if err := b.write(ctx, p.name, changes[i]); err != nil {
			return fmt.Errorf("writing the ledger: %w", err)
		}
		b.wrote(p, changes[i])
	}
	return nil
}

func (b *Book[N]) write(ctx context.Context, name string, changes map[Key]*line[N]) error {
	var c content[N]
	head, err := b.store.Read(ctx, name, &c)
	if err != nil && !errors.Is(err, blob.ErrUnreadable) {
		return err
	}
	c.Lines = slices.DeleteFunc(c.Lines, func(l *line[N]) bool { return l == nil || changes[l.Key] != nil })
	for _, l := range changes {
		if !l.isDeletion {
			c.Lines = append(c.Lines, l)
		}
	}
	switch {
	case len(c.Lines) > 0:
		_, err = b.store.Write(ctx, head, "", c)
		return err
	case head.Version != "":
		return b.store.Delete(ctx, head)
	}
	return nil
}

func (b *Book[N]) wrote(p *page[N], changes map[Key]*line[N]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.revision++
	for key, l := range changes {
		if p.changes[key] == l {
			delete(p.changes, key)
			b.unsavedBytes -= len(l.Body)
		}
	}
	if len(p.changes) == 0 {
		p.changes = nil
		delete(b.unsaved, p)
	}
}

// Body returns an entry's body, which must not be changed.
func (b *Book[N]) Body(ctx context.Context, key Key) (json.RawMessage, error) {
	b.mu.Lock()
	h := b.find(key)
	if h == nil {
		b.mu.Unlock()
		return nil, ErrLost
	}
	name, unsaved, isSmall := h.page.name, h.page.changes[key], h.page.bytes <= 2*pageBytes
	cacheKey := fmt.Sprint(name, " ", h.page.revision)
	b.mu.Unlock()
	if unsaved != nil {
		return unsaved.Body, nil
	}
	cached, _ := b.cache.Get(cacheKey)
	c, isCached := cached.(content[N])
	if !isCached {
		if _, err := b.store.Read(ctx, name, &c); err != nil {
			return nil, err
		}
	}
	if isSmall {
		b.cache.Add(cacheKey, c)
	}
	if i := slices.IndexFunc(c.Lines, func(l *line[N]) bool { return l != nil && l.Key == key }); i >= 0 {
		return c.Lines[i].Body, nil
	}
	return nil, ErrLost
}
