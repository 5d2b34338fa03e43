package images_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// inBothLanguages runs a test with a policy that wants a.example's images signed by A.
func inBothLanguages(t *testing.T, spec string, test func(t *testing.T, r *registry, policy string)) {
	for name, policy := range map[string]string{
		"verifyImages":          classic(spec, verifying(signedBy(keys("A")))),
		"ImageValidatingPolicy": imagePolicy(spec, allSigned),
	} {
		t.Run(name, func(t *testing.T) { test(t, newRegistry(t), policy) })
	}
}

func TestOnlySignedImagesAreAdmitted(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		for reference, isAdmitted := range map[string]bool{
			"a.example/app:signed": true, "a.example/app": true, "a.example/app@" + signed: true, "b.example/app:unsigned": true,
			"a.example/app:unsigned": false, "a.example/app:foreign": false, "a.example/app:absent": false,
			"a.example/app:signed@" + unsigned: false, "A.EXAMPLE/app:unsigned": false, "a.example:443/app:unsigned": false,
		} {
			for _, object := range []string{pod(reference), podWith("", "initC"+containers(reference)[1:]), controller("Deployment", "", reference)} {
				assert.Equal(t, isAdmitted, r.apply(policy, object).Allowed(), object)
			}
		}
	})
}

func TestATagIsResolvedOnceAndTheVerifiedDigestIsPinned(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		result := r.apply(policy+named("q", policy), pod("a.example/app:signed", "a.example/app:signed"))
		assert.Equal(t, "pass pass", statuses(result))
		assert.True(t, result.HasPatch())
		assert.Equal(t, 2, strings.Count(string(result.Object()), `"a.example/app:signed@`+signed+`"`))
		assert.Len(t, r.asked(engine.AskDigest), 1)
		require.Len(t, r.asked(engine.AskSignatures), 1)
		assert.Equal(t, "a.example/app@"+signed, r.asked(engine.AskSignatures)[0].Image)
	})
}

func TestAMovedTagIsVerifiedAgain(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		assert.True(t, r.apply(policy, pod("a.example/app:signed")).Allowed())
		r.tags["signed"] = unsigned
		assert.False(t, r.apply(policy, pod("a.example/app:signed")).Allowed())
	})
}

func TestAPodsImagesAreAskedAboutTogether(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		object := podWith("", "imagePullSecrets: [{name: pull}], "+containers("a.example/x:signed", "a.example/y:signed", "a.example/z:signed"))
		assert.True(t, r.apply(policy, object).Allowed())
		require.Len(t, r.batches, 2)
		for _, batch := range r.batches {
			assert.Len(t, batch.Images, 3)
			assert.Equal(t, "shop", batch.Namespace)
			assert.Equal(t, []string{"pull"}, batch.PullSecrets)
		}
	})
}

func TestImagesArePinnedAfterEveryMutation(t *testing.T) {
	rewrite := named("z", classic("", `mutate: {patchStrategicMerge: {spec: {containers: [{name: c0, image: "a.example/app:signed"}]}}}`))
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		result := r.apply(policy+rewrite, pod("b.example/app:1"))
		assert.True(t, result.Allowed())
		assert.Contains(t, string(result.Object()), "a.example/app:signed@"+signed)
	})
}

func TestNoAnnotationVouchesForAnImageOrBlocksAnUpdate(t *testing.T) {
	annotated := func(reference, status string) string {
		verdicts := `{"` + reference + `":"` + status + `"}`
		scoped := `{"version":1,"policies":{"p":{"r0":` + verdicts + `}}}`
		return podWith("annotations: {kyverno.io/verify-images: '"+verdicts+"', kyverno.io/verify-images-scoped: '"+scoped+"'}", containers(reference))
	}
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		forged := annotated("a.example/app@"+unsigned, "pass")
		assert.False(t, r.run((*engine.Set).Validate, policy, engine.Attributes{Object: toJSON(t, forged)}).Allowed())
		assert.False(t, r.update(policy, forged, forged).Allowed())
		assert.True(t, r.update(policy, forged, annotated("a.example/app@"+signed, "fail")).Allowed())
	})
}

func TestATagThatWasNotPinnedIsRefused(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		result := r.run((*engine.Set).Validate, policy, engine.Attributes{Object: toJSON(t, pod("a.example/app:signed"))})
		assert.Equal(t, "fail", statuses(result))
		assert.Contains(t, result.Message(), "digest")
	})
}

func TestEphemeralContainersAreVerified(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		debug := func(reference string) *engine.Result {
			return r.run((*engine.Set).Apply, policy, engine.Attributes{
				Operation: engine.Update, Subresource: "ephemeralcontainers", ParentAPIVersion: "v1", ParentKind: "Pod",
				OldObject: toJSON(t, pod("a.example/app:signed")),
				Object:    toJSON(t, podWith("", containers("a.example/app:signed")+", ephemeralC"+containers(reference)[1:])),
			})
		}
		assert.False(t, debug("a.example/debug:unsigned").Allowed())
		result := debug("a.example/debug:signed")
		assert.True(t, result.Allowed(), said(result))
		assert.JSONEq(t, `[{"op": "replace", "path": "/spec/ephemeralContainers/0/image", "value": "a.example/debug:signed@`+signed+`"}]`, string(result.Patch()))
	})
}

func TestAnOutageFollowsTheFailurePolicyAndHidesNoFailure(t *testing.T) {
	for spec, isAdmitted := range map[string]bool{"failurePolicy: Fail,": false, "failurePolicy: Ignore,": true} {
		inBothLanguages(t, spec, func(t *testing.T, r *registry, policy string) {
			for _, down := range []string{"a.example/down:signed", "a.example/down@" + signed} {
				result := r.apply(policy, pod(down))
				assert.Equal(t, "error", statuses(result))
				assert.Contains(t, said(result), "the registry is down")
				assert.Equal(t, isAdmitted, result.Allowed())
				assert.False(t, r.apply(policy, pod(down, "a.example/app:unsigned")).Allowed())
			}
			assert.False(t, r.apply(policy, pod("not an image", "a.example/app:unsigned")).Allowed())
			assert.False(t, r.apply(policy, pod(slices.Repeat([]string{"a.example/down:signed"}, 257)...)).Allowed())
			assert.False(t, r.apply(policy, pod(slices.Repeat([]string{"b.example/app"}, 2049)...)).Allowed())
		})
	}
}

func TestWhatIsStoredIsNotPinned(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		owned := controller("ReplicaSet", "ownerReferences: [{kind: Deployment}]", "a.example/app:signed")
		stored := pod("a.example/app:signed")
		for _, result := range []*engine.Result{
			r.apply(policy, owned), r.update(policy, stored, stored), r.run((*engine.Set).Scan, policy, engine.Attributes{Object: toJSON(t, stored)}),
		} {
			assert.Equal(t, "pass", statuses(result))
			assert.False(t, result.HasPatch())
		}
		assert.Equal(t, "fail", statuses(r.run((*engine.Set).Scan, policy, engine.Attributes{Object: toJSON(t, pod("a.example/app:unsigned"))})))
		assert.NotEmpty(t, r.update(policy, pod("a.example/app:1"), stored).Patch())
	})
}

func TestAFinalizerCanBeRemovedFromAnUnsignedPod(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, r *registry, policy string) {
		held := podWith("finalizers: [a.example/hold]", containers("a.example/app:unsigned"))
		assert.True(t, r.update(policy, held, pod("a.example/app:unsigned")).Allowed())
		assert.False(t, r.update(policy, held, pod("a.example/app:foreign")).Allowed())
		assert.False(t, r.update(policy, held, podWith("labels: {a: b}", containers("a.example/app:unsigned"))).Allowed())
	})
}

func TestAnImagePolicySaysWhatItNeeds(t *testing.T) {
	inBothLanguages(t, "", func(t *testing.T, _ *registry, policy string) {
		compiled, _ := engine.Load("policy.yaml", []byte(policy))
		assert.Equal(t, []engine.Query{{Type: engine.QueryImages}}, compiled[0].Queries())
		types := map[engine.RuleType]bool{}
		for _, trigger := range compiled[0].Webhook().Triggers {
			types[trigger.Type] = true
			assert.NotEqual(t, engine.Delete, trigger.Operation)
		}
		assert.Equal(t, map[engine.RuleType]bool{engine.RuleMutate: true, engine.RuleValidate: true}, types)
		assert.NotEmpty(t, compiled[0].Background().Scanned)
	})
}

func TestAReplacedAttestationCountsAtOnce(t *testing.T) {
	for _, policy := range []string{
		classic("", verifying("attestations: [{type: scan, "+signedBy(keys("A"))+`, conditions: [{all: [{key: "{{ isClean }}", operator: Equals, value: true}]}]}]`)),
		imagePolicy(`variables: [{name: scan, expression: "extractPayload(images.containers[0], attestations.scan).predicate"}],`,
			`verifyAttestationSignatures(images.containers[0], attestations.scan, [attestors.a]) > 0`, `variables.scan.isClean`),
	} {
		r := newRegistry(t)
		r.predicates = []string{`{"isClean": false}`}
		assert.Equal(t, "fail", statuses(r.apply(policy, pod("a.example/app:signed"))))
		r.recent = []string{`{"isClean": true}`}
		result := r.apply(policy, pod("a.example/app:signed"))
		assert.Equal(t, "pass", statuses(result))
		assert.Empty(t, result.Rules()[0].Properties)
	}
}

func TestPinningSwitchesNoRuleOff(t *testing.T) {
	const forTags = `preconditions: [{key: "{{ request.object.spec.containers[0].image }}", operator: Equals, value: "*signed"}], `
	const inCEL = `matchConditions: [{name: tags, expression: "object.spec.containers[0].image.endsWith('signed')"}],`
	pinsFirst := named("a", classic("", verifying("required: false")))
	for _, policy := range []string{classic("", forTags+verifying(signedBy(keys("A")))), imagePolicy(inCEL, allSigned)} {
		for _, policies := range []string{policy, pinsFirst + policy} {
			r := newRegistry(t)
			assert.False(t, r.run((*engine.Set).Mutate, policies, engine.Attributes{Object: toJSON(t, pod("a.example/app:unsigned"))}).Allowed())
			assert.False(t, r.apply(policies, controller("Deployment", "", "a.example/app:unsigned")).Allowed())
			result := r.apply(policies, pod("a.example/app:signed"))
			assert.True(t, result.Allowed(), said(result))
			assert.Contains(t, string(result.Patch()), signed)
		}
	}
}

func TestNoSpellingOfARepositoryHidesAnImage(t *testing.T) {
	for pattern, references := range map[string][]string{
		"a.example/*":           {"a.example:0443/app:unsigned"},
		"a.example:50/*":        {"A.example:050/app:unsigned"},
		"index.docker.io/org/*": {"org/app:unsigned", "registry-1.docker.io/org/app@" + unsigned},
		"docker.io/library/*":   {"app:unsigned"},
		"docker.io/app:*":       {"index.docker.io/library/app:unsigned"},
	} {
		for _, policy := range []string{
			classic("", "verifyImages: [{imageReferences: ['"+pattern+"'], "+signedBy(keys("A"))+"}]"),
			imagePolicy("matchImageReferences: [{glob: '"+pattern+"'}],", allSigned),
		} {
			for _, reference := range references {
				assert.False(t, newRegistry(t).apply(policy, pod(reference)).Allowed(), "%s %s", pattern, reference)
			}
		}
	}
}
