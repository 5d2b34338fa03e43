package pathsecret

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	formatAnnotation  = "stile-policy.io/format"
	format            = "1"
	rotatedAnnotation = "stile-policy.io/rotated"
	// lifetime is short because every failed call shows the path to some user.
	lifetime = 24 * time.Hour
)

type secret struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Meta       kube.Meta `json:"metadata"`
	Data       struct {
		Key key `json:"key"`
	} `json:"data"`
}

// Lead makes the Secret, and gives it a new key each day, until ctx ends. Only the leader calls it.
func (k *Keeper) Lead(ctx context.Context) {
	var backoff loop.Backoff
	for ctx.Err() == nil {
		pause, err := k.rotateIfDue(ctx)
		if err != nil {
			if ctx.Err() == nil && !kube.IsConflict(err) {
				k.config.Log.Error("the path's Secret cannot be written", "secret", k.config.Secret.String(), "error", err)
			}
			backoff.Wait(ctx)
			continue
		}
		backoff.Reset()
		waiting, cancel := context.WithTimeout(ctx, pause)
		k.changed.Wait(waiting)
		cancel()
	}
}

// rotateIfDue says when to look again.
func (k *Keeper) rotateIfDue(ctx context.Context) (pause time.Duration, err error) {
	const atRest = time.Hour
	k.mu.Lock()
	meta, isIntact := k.secret, k.isIntact
	isRegistered := isIntact && slices.Equal(k.registeredPrefixes(), []string{k.newest.prefix()})
	k.mu.Unlock()

	exists := meta.ResourceVersion != ""
	version := meta.Annotations[formatAnnotation]
	rotated, _ := time.Parse(time.RFC3339, meta.Annotations[rotatedAnnotation]) // Without a time, it is due.
	due := time.Until(rotated.Add(lifetime))
	switch {
	case !k.IsLoaded():
		return atRest, nil
	case exists && version != format && isIntact:
		return atRest, nil // It is someone else's to rotate.
	case exists && version != format:
		return 0, fmt.Errorf("it was not made by this release of Stile (its format is %q): delete it", version)
	case isIntact && !isRegistered:
		return atRest, nil // The last rotation is not over.
	case isIntact && due > 0:
		return min(due, atRest), nil
	}

	k.config.Log.Info("making a secret for the registered paths", "secret", k.config.Secret.String())
	next := secret{APIVersion: "v1", Kind: "Secret", Meta: meta}
	next.Meta.Name = k.config.Secret.Name
	next.Meta.Annotations = kube.With(meta.Annotations, formatAnnotation, format)
	next.Meta.Annotations[rotatedAnnotation] = time.Now().UTC().Format(time.RFC3339)
	next.Data.Key = newKey()
	if exists {
		return atRest, k.config.Client.Send(ctx, http.MethodPut, kube.Secrets.Path(k.config.Secret.Namespace, next.Meta.Name), next, nil)
	}
	return atRest, k.config.Client.Send(ctx, http.MethodPost, kube.Secrets.Path(k.config.Secret.Namespace, ""), next, nil)
}
