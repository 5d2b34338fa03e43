package journal

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// lingerTime is how long a batch may keep its finished requests for the sake of one that is not.
// It outlasts the wait for a refused request, so that those cost no rewrite.
const lingerTime = 2 * time.Minute

// chore is a batch to delete, or else to rewrite with only the requests that are left.
type chore struct {
	batch *loaded
	left  []int
}

// keepTidying takes out only what the checkpoint has as finished. Otherwise the next leader could find
// a refused request without the stored one that shows it to be so.
func (r *Reader) keepTidying(ctx context.Context) {
	for ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, lingerTime/4)
		r.saved.Wait(waiting)
		cancel()
		r.persist(ctx, "finished requests cannot be taken out of the journal", func() (err error) {
			for _, c := range r.chores() {
				if err = cmp.Or(err, r.tidy(ctx, c)); kube.IsTransient(err) {
					break
				}
			}
			return err
		})
	}
}

func (r *Reader) chores() (chores []chore) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.batches {
		if !b.isSaved || b.isPassedOver {
			continue
		}
		c := chore{batch: b}
		for index, state := range b.states {
			if state != Finished {
				c.left = append(c.left, index)
			}
		}
		if c.left == nil || (len(c.left) < b.held && time.Since(b.changedAt) > lingerTime) {
			chores = append(chores, c)
		}
	}
	slices.SortFunc(chores, func(a, b chore) int { return cmp.Compare(a.batch.order, b.batch.order) })
	return chores
}

func (r *Reader) tidy(ctx context.Context, c chore) error {
	b, store := c.batch, r.journal.store
	if c.left == nil {
		err := store.Delete(ctx, b.head)
		if kube.IsConflict(err) { // It has been rewritten since it was loaded.
			head, failure := store.Head(ctx, b.head.Name)
			if err = failure; err == nil && head.Version != "" {
				err = store.Delete(ctx, head)
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		b.isPassedOver = err == nil
		return err
	}
	var content batch
	head, err := store.Read(ctx, b.head.Name, &content)
	if err != nil || head.Version == "" {
		return err
	}
	content.Requests = slices.DeleteFunc(content.Requests, func(s stored) bool { return !slices.Contains(c.left, s.Index) })
	if _, err = store.Write(ctx, head, content.summary(b.order), content); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	b.held = len(c.left)
	return nil
}
