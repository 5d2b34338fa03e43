// Package generate creates, restores and deletes generated objects. It writes only
// over an object whose labels say that the same policy made it.
package generate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// ErrNotOwned is why an object that someone else made is left as it is.
var ErrNotOwned = errors.New("it exists, and this rule did not generate it")

// Generator is safe for concurrent use.
type Generator struct {
	Env    *work.Env
	Writer *work.Writer
	Exists RuleExists
	Index  *Index
}

// Options say how to treat the objects that a rule asks for, for one trigger.
type Options struct {
	Owner   Owner
	Trigger kube.Reference
	// Update changes an object that is there, and Claim does so even if another of the rule's triggers made it.
	Update, Claim   bool
	ServerSideApply bool
	// Synchronize has the index remember the object.
	Synchronize bool
	// OnlyKnown makes no object that the index has not had for this trigger.
	OnlyKnown bool
	// Skip has the objects that are left as they are.
	Skip map[work.Place]bool
}

// Wanted is an object that a rule asks for.
type Wanted struct {
	kube.Reference
	Place work.Place
	// IsNew is set if it was not there.
	IsNew bool
}

var contentSeed = maphash.MakeSeed()

// Ensure creates or updates one object. It names the object even with an error, if it got that far.
func (g *Generator) Ensure(ctx context.Context, options *Options, text []byte, source engine.Origin) (made Wanted, err error) {
	var wanted manifest
	if err := decode.JSON(text, &wanted); err != nil {
		return made, err
	}
	served, err := g.locate(ctx, options.Owner, wanted)
	if err != nil {
		return made, err
	}
	labels := labelsFor(options.Owner, options.Trigger, source)
	if g.Index.config.Groups != policygroup.Both {
		labels[work.ManagedByLabel] = work.ManagedApart
	}
	wanted.relabel(labels)
	if source.UID != "" { // A copy does not take over its source's state.
		delete(wanted, "status")
		delete(wanted.part("metadata"), "deletionTimestamp")
		delete(wanted.part("metadata"), "deletionGracePeriodSeconds")
	}
	made = Wanted{Reference: served.Reference(wanted.key(), ""), Place: work.PlaceOf(served.Resource, wanted.key())}
	known, isKnown := g.Index.find(options, made.Place)
	if (options.OnlyKnown && !isKnown) || options.Skip[made.Place] {
		return made, nil
	}
	content := maphash.Bytes(contentSeed, wanted.json())
	var meta *kube.Meta
	live, err := g.Env.Client.Do(ctx, kube.Call{Path: served.Path(made.Namespace, made.Name)})
	if kube.IsAbsent(err) {
		meta, err = g.create(ctx, options, served.Resource, wanted)
		made.IsNew = err == nil
	} else if err == nil {
		meta, err = g.update(ctx, options, served.Resource, wanted, live, &known, content)
	}
	if err != nil {
		return made, fmt.Errorf("%s: %w", made.Reference, err)
	}
	made.UID = meta.UID
	if options.Synchronize {
		g.Index.record(options, served.Resource, meta, content)
	}
	return made, nil
}

// locate finds an object's resource, and holds a namespaced policy to its namespace.
func (g *Generator) locate(ctx context.Context, owner Owner, wanted manifest) (*kube.Served, error) {
	served, err := g.Env.Served(ctx, wanted.text("apiVersion"), wanted.text("kind"))
	if err != nil {
		return nil, err
	}
	wanted["apiVersion"] = served.APIVersion()
	if !served.Namespaced {
		delete(wanted.part("metadata"), "namespace")
	}
	switch key := wanted.key(); {
	case owner.Namespace != "" && key.Namespace != owner.Namespace:
		return nil, fmt.Errorf("%s is outside the policy's namespace", served.Reference(key, ""))
	case key.Name == "" || (served.Namespaced && key.Namespace == ""):
		return nil, fmt.Errorf("the %s to generate has no name or no namespace", served.Kind)
	}
	return served, nil
}

func (g *Generator) create(ctx context.Context, options *Options, resource kube.Resource, wanted manifest) (*kube.Meta, error) {
	if !options.ServerSideApply {
		return g.Writer.Write(ctx, http.MethodPost, resource, wanted.key(), "", wanted.json())
	}
	// No object has this version, so the apply fails if someone else has just made one.
	wanted.part("metadata")["resourceVersion"] = "1"
	return g.Writer.Write(ctx, http.MethodPatch, resource, wanted.key(), "", wanted.json())
}

// update writes wanted over the object in text, if that is the rule's. known is the index's entry, or the zero one.
func (g *Generator) update(ctx context.Context, options *Options, resource kube.Resource, wanted manifest, text []byte, known *entry, content uint64) (*kube.Meta, error) {
	var stored kube.Object
	var live manifest
	if err := errors.Join(json.Unmarshal(text, &stored), decode.JSON(text, &live)); err != nil {
		return nil, err
	}
	meta := &stored.Meta
	wasOurs := known.UID == meta.UID // Even if someone has just removed its labels.
	isCurrent := wasOurs && known.Version == meta.ResourceVersion && known.content == content
	found, isGenerated := g.Exists.parse(resource, meta)
	// A rule that has been renamed leaves its objects to the policy's other rules.
	isHeir := found.Owner.Namespace == options.Owner.Namespace && found.Owner.Policy == options.Owner.Policy &&
		(found.Owner.Rule == "") == (options.Owner.Rule == "") && !g.Exists(found.Owner)
	switch isOwned := isGenerated && (found.Owner == options.Owner || isHeir); {
	case !isOwned && !wasOurs:
		return nil, ErrNotOwned
	case !options.Update, isCurrent, meta.DeletionTimestamp != "":
		return meta, nil
	case isOwned && found.Trigger.UID != options.Trigger.UID && found.Trigger.UID != "" && !options.Claim && !isHeir && !wasOurs:
		return meta, nil // It stays with the other trigger.
	}
	// A Kyverno that runs the same rule would put its mark back, and neither would ever rest.
	if meta.Labels[work.ManagedByLabel] == work.ManagedBy {
		wanted.part("metadata").part("labels")[work.ManagedByLabel] = work.ManagedBy
	}
	write := func(method string, o manifest) (*kube.Meta, error) {
		o.part("metadata")["resourceVersion"] = meta.ResourceVersion
		return g.Writer.Write(ctx, method, resource, meta.Key(), "", o.json())
	}
	if options.ServerSideApply {
		return write(http.MethodPatch, wanted)
	}
	next := wanted.replacing(live)
	if next.equals(live) {
		return meta, nil
	}
	written, err := write(http.MethodPut, next)
	if !kube.HasCode(err, http.StatusUnprocessableEntity) {
		return written, err
	}
	// The cluster has filled in fields that cannot change, such as a Job's selector.
	merged := manifest(overlaid(map[string]any(live), map[string]any(wanted)).(map[string]any))
	if merged.equals(live) {
		return meta, nil
	}
	return write(http.MethodPut, merged)
}
