package generate

import (
	"cmp"
	"context"
	"net/http"

	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Delete deletes a generated object, if it is still the same one and is not another trigger's by now.
func (g *Generator) Delete(ctx context.Context, o Object) error {
	meta, err := g.Env.Client.GetMeta(ctx, o.Resource, o.Key)
	if err == nil && meta.UID == o.UID && meta.DeletionTimestamp == "" {
		if now, isGenerated := g.Exists.parse(o.Resource, meta); isGenerated && now.Owner == o.Owner && now.Trigger == o.Trigger {
			err = g.Env.Client.DeleteExactly(ctx, o.Resource, meta, "Background")
		}
	}
	if err != nil && !kube.IsAbsent(err) {
		return err
	}
	g.Index.Forget(o)
	return nil
}

// Orphan leaves an object where it is for good, unless its rule asks for it again.
func (g *Generator) Orphan(ctx context.Context, o Object) error {
	text, meta, err := g.Env.Fetch(ctx, o.Resource, o.Key, o.UID)
	if err == nil && text != nil {
		var live manifest
		if err := decode.JSON(text, &live); err != nil {
			return err
		}
		live.part("metadata").part("labels")[orphanLabel] = "true"
		_, err = g.Writer.Write(ctx, http.MethodPut, o.Resource, meta.Key(), "", live.json())
	}
	if err == nil {
		g.Index.Forget(o)
	}
	return err
}

// HasLostSource reports whether the API server says that the source of a copy is gone.
func (g *Generator) HasLostSource(ctx context.Context, o Object) (bool, error) {
	if o.SourceUID == "" || (o.SourceNamespace == "" && o.Key.Namespace != "") {
		return false, nil
	}
	found, err := g.Env.Client.ListMeta(ctx, kube.Selection{Resource: o.Resource, Namespace: o.SourceNamespace}, func(meta *kube.Meta) bool { return meta.UID == o.SourceUID })
	return err == nil && found == nil, err
}

// DeleteAll deletes what a rule that is gone has generated of one resource, if goes agrees.
// It stops as soon as the rule is back.
func (g *Generator) DeleteAll(ctx context.Context, owner Owner, resource kube.Resource, goes func(Object) bool) error {
	wasThere := RuleExists(func(other Owner) bool { return other == owner || g.Exists(other) })
	selection := kube.Selection{Resource: resource, Namespace: owner.Namespace, LabelSelector: policyLabel + "=" + owner.Policy}
	found, err := g.Env.Client.ListMeta(ctx, selection, func(meta *kube.Meta) bool {
		o, isGenerated := wasThere.parse(resource, meta)
		return isGenerated && o.Owner == owner && !o.isOrphan && meta.DeletionTimestamp == "" && goes(o)
	})
	if kube.IsNotFound(err) {
		return nil // The resource is gone, and its objects with it.
	}
	for i := 0; i < len(found) && !g.Exists(owner) && ctx.Err() == nil; i++ {
		if failure := g.Env.Client.DeleteExactly(ctx, resource, found[i], "Background"); !kube.IsAbsent(failure) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}
