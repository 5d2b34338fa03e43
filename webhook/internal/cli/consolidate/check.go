package consolidate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Tally counts requests by what the policies made of them.
type Tally struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Mutated int `json:"mutated"`
}

// checker runs whole sets, since a ClusterPolicy runs at another point among the others than a Policy does.
type checker struct {
	// merged has the groups that have passed.
	original, merged *engine.Set
	objects          []*offline.Resource
	given            []*offline.Resource
	// rivals are the policies of merged.
	rivals []rival
}

func newChecker(input Input) *checker {
	set := offline.SetOf(input.Policies)
	c := &checker{original: set, merged: set, objects: slices.Concat(input.Objects, input.Resources), given: input.Resources}
	for _, policy := range input.Policies {
		c.rivals = append(c.rivals, rivalOf(policy))
	}
	return c
}

// trial compares the sets on some objects.
type trial struct {
	tally   Tally
	clashes bool
	// fired has the rules of the new set that failed or mutated.
	fired map[firing]bool
	err   error
}

func (c *checker) check(ctx context.Context, group *Group, members []*member) error {
	compiled, diagnostics := engine.Load(group.Name, group.Policy)
	if i := slices.IndexFunc(diagnostics, func(d engine.Diagnostic) bool { return !d.Warning || d.ClusterRefuses }); i >= 0 {
		return fmt.Errorf("a cluster would refuse the merged policy: %s", diagnostics[i].Message)
	}
	objects, loader := slices.Clone(c.objects), offline.Loader{}
	for _, configMap := range group.ConfigMaps {
		objects = append(loader.StoredResource(configMap), objects...)
	}
	both := c.merged.With(compiled[0])
	after, isMember := both, map[engine.PolicyID]bool{}
	for _, m := range members {
		after, isMember[m.ID] = after.Without(m.ID), true
	}
	options := engine.Options{Host: offline.NewHost(objects, nil, nil)}
	group.CanOverlap = true
	fired := map[firing]bool{}
	trials := iter.Map(c.batches(members, group.Scope), func(batch *func() [][]byte) (t trial) {
		t.fired = map[firing]bool{}
		for _, text := range (*batch)() {
			t.compare(ctx, text, options, c.original, after, both)
		}
		return t
	})
	for _, t := range trials {
		if t.err != nil {
			return t.err
		}
		group.Checked = Tally{group.Checked.Passed + t.tally.Passed, group.Checked.Failed + t.tally.Failed, group.Checked.Mutated + t.tally.Mutated}
		group.CanOverlap = group.CanOverlap && !t.clashes
		maps.Copy(fired, t.fired)
	}
	own := rivalOfGroup(compiled[0], members)
	others := slices.DeleteFunc(slices.Clone(c.rivals), func(r rival) bool { return isMember[r.policy.ID()] })
	if err := requireOrderTried(own, others, fired); err != nil {
		return err
	}
	group.Idle = idleRules(compiled[0], fired, engine.RuleMutate, engine.RuleValidate)
	c.merged, c.objects, c.rivals = after, objects, append(others, own)
	return nil
}

// batches makes, for each member and for some strangers, objects that fit its constants, its neighbour's, and none.
func (c *checker) batches(members []*member, scope []string) (batches []func() [][]byte) {
	kinds, spec := kindsOf(members[0]), members[0].spec
	add := func(namespace string, i int) {
		batches = append(batches, func() (objects [][]byte) {
			for _, body := range []object{nil, bodyFor(spec, members[i].constants), bodyFor(spec, members[(i+1)%len(members)].constants)} {
				for _, k := range kinds {
					objects = append(objects, k.with(body, namespace))
				}
			}
			return objects
		})
	}
	for i, m := range members {
		add(m.namespace, i)
	}
	for _, stranger := range []string{"default", members[0].namespace + "-stranger", strings.Replace(cmp.Or(append(slices.Clip(scope), "*")...), "*", "stranger", 1)} {
		add(stranger, 0)
	}
	for _, resource := range c.given {
		batches = append(batches, func() [][]byte { return [][]byte{resource.JSON} })
	}
	return batches
}

// compare also validates the object as it is, since a mutation would hide a difference in validation.
func (t *trial) compare(ctx context.Context, text []byte, options engine.Options, before, after, both *engine.Set) {
	var old, next engine.Result
	for _, attributes := range []engine.Attributes{{Object: text}, {Operation: engine.Update, Object: text, OldObject: text}, {Operation: engine.Delete, OldObject: text}} {
		request, err := engine.NewRequest(attributes)
		if t.err = cmp.Or(t.err, err, ctx.Err()); t.err != nil {
			return
		}
		for _, stage := range []func(*engine.Set, context.Context, *engine.Request, engine.Options, *engine.Result){(*engine.Set).Validate, (*engine.Set).Apply} {
			stage(before, ctx, request, options, &old)
			if stage(after, ctx, request, options, &next); !agree(&old, &next) || old.Count(engine.StatusFail) != next.Count(engine.StatusFail) || old.Count(engine.StatusError) != next.Count(engine.StatusError) {
				s := request.Summary()
				t.err = errors.New("the merged policy would decide differently on the " + string(s.Operation) + " of " + offline.ResourceID{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.String() + why(&old, &next))
				return
			}
			t.tally.count(&old)
			noteFirings(&next, t.fired)
		}
		both.Apply(ctx, request, options, &next)
		t.clashes = t.clashes || !agree(&old, &next)
	}
}

func agree(a, b *engine.Result) bool {
	x, y := a.Object(), b.Object()
	return a.Allowed() == b.Allowed() && (bytes.Equal(x, y) || decode.SameJSON(x, y))
}

func why(old, next *engine.Result) string {
	if old.Allowed() == next.Allowed() && !agree(old, next) {
		return ", as a ClusterPolicy mutates before each Policy, and in the order of names"
	}
	return ""
}

func (t *Tally) count(result *engine.Result) {
	switch {
	case result.Patch() != nil:
		t.Mutated++
	case result.Count(engine.StatusFail)+result.Count(engine.StatusError) > 0:
		t.Failed++
	default:
		t.Passed++
	}
}
