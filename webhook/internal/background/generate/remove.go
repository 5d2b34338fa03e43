package generate

import (
	"cmp"
	"context"
	"net/http"

	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Delete deletes a member, if the object is still the same one and is not another trigger's by now.
func (g *Generator) Delete(ctx context.Context, m Object) error {
	meta, err := g.Env.Client.GetMeta(ctx, m.Resource, m.Key)
	if err == nil && meta.UID == m.UID && meta.DeletionTimestamp == "" {
		if now, isGenerated := g.Exists.parse(m.Resource, meta); isGenerated && now.Owner == m.Owner && now.Trigger == m.Trigger {
			err = g.Env.Client.DeleteExactly(ctx, m.Resource, meta, "Background")
		}
	}
	if err != nil && !kube.IsAbsent(err) {
		return err
	}
	g.Index.Forget(m)
	return nil
}

// Orphan leaves a member where it is for good, unless its rule asks for it again.
func (g *Generator) Orphan(ctx context.Context, m Object) error {
	text, meta, err := g.Env.Fetch(ctx, m.Resource, m.Key, m.UID)
	if text != nil && err == nil {
		var live manifest
		if err = decode.JSON(text, &live); err == nil {
			live.part("metadata").part("labels")[orphanLabel] = "true"
			_, err = g.Writer.Write(ctx, http.MethodPut, m.Resource, meta.Key(), "", live.json())
		}
	}
	if err == nil {
		g.Index.Forget(m)
	}
	return err
}

// HasLostSource reports whether the API server says that what a member is a copy of is gone.
func (g *Generator) HasLostSource(ctx context.Context, m Object) (bool, error) {
	if m.SourceUID == "" || m.SourceNamespace == "" && m.Key.Namespace != "" {
		return false, nil
	}
	found, err := g.Env.Client.ListMeta(ctx, kube.Selection{Resource: m.Resource, Namespace: m.SourceNamespace}, func(meta *kube.Meta) bool { return meta.UID == m.SourceUID })
	return err == nil && found == nil, err
}

// DeleteAll deletes what a rule that is gone has generated of one resource.
// It stops as soon as the rule is back.
func (g *Generator) DeleteAll(ctx context.Context, owner Owner, resource kube.Resource, keepCopies bool) error {
	wasThere := RuleExists(func(o Owner) bool { return o == owner || g.Exists(o) })
	selection := kube.Selection{Resource: resource, Namespace: owner.Namespace, LabelSelector: policyLabel + "=" + owner.Policy}
	found, err := g.Env.Client.ListMeta(ctx, selection, func(meta *kube.Meta) bool {
		m, isGenerated := wasThere.parse(resource, meta)
		return isGenerated && m.Owner == owner && !m.isOrphan && meta.DeletionTimestamp == "" && (!keepCopies || m.SourceUID == "")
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
