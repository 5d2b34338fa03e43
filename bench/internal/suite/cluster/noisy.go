package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	fullRegexPolicies = 25
	// regexRepeats make a Policy of 2 KiB, and fittingRepeats one that is just within the bound for one policy.
	regexRepeats, fittingRepeats = 150, 60
	fullFanOuts                  = 8
	fanOutItems                  = 300
	fullSlowTriggers             = 100
	slowTextBytes                = 20_000
	refusedCreates               = 40
	largeCreates                 = 17
	largeBytes                   = 1_000_000
	fullLookUps                  = 8
	// largeObjects make up each answer to a look-up.
	largeObjects = 4

	// The pauses keep the API server from spending a whole processor on the tenant's own requests.
	lightPause = 20 * time.Millisecond
	heavyPause = 150 * time.Millisecond

	deniedByStile = "denied the request"
)

// noisyTenant overuses Stile, with the policies of testdata/workloads/noisy-tenant.
type noisyTenant struct {
	*Client
	suite                                         *Suite
	namespace                                     string
	regexPolicies, fanOuts, slowTriggers, lookUps int

	// These are of the last call of overuse.
	refusedPolicies []Object
	answered        atomic.Int64
}

func newNoisyTenant(s *Suite, c *Client) *noisyTenant {
	return &noisyTenant{
		Client: c, suite: s, namespace: workload.TenantNamespace(neighbourIndex + 1),
		regexPolicies: s.scaled(fullRegexPolicies), fanOuts: s.scaled(fullFanOuts), slowTriggers: s.scaled(fullSlowTriggers), lookUps: s.scaled(fullLookUps),
	}
}

func (t *noisyTenant) method() []string {
	return []string{
		"the tenant has an Audit Policy on `*` with a timeout of 30 s",
		fmt.Sprintf("side by side, it creates %d Policies of 2 KiB with large regular expressions and as many smaller ones, which fill its share, "+
			"%d triggers of a `foreach` of %d, %d triggers of a slow rule, %d ConfigMaps (%d of 1 MB) that match a rule which reads the user and are then refused, "+
			"and %d requests at once that each look up %d MB four times",
			t.regexPolicies, t.fanOuts, fanOutItems, t.slowTriggers, refusedCreates, largeCreates, t.lookUps, largeObjects),
		fmt.Sprintf("it pauses %s after a trigger and %s after a Policy or a refusal, so the API server is not flooded, but never waits for Stile's background work",
			lightPause, heavyPause),
	}
}

func (t *noisyTenant) String() string {
	return fmt.Sprintf("%d of %d Policies admitted; %d of %d requests got their look-ups",
		2*t.regexPolicies-len(t.refusedPolicies), 2*t.regexPolicies, t.answered.Load(), t.lookUps)
}

// moveIn installs the tenant's policies, and shows with one trigger each that they work.
func (t *noisyTenant) moveIn(ctx context.Context) error {
	policies, err := t.suite.Sources.OwnPolicies("noisy-tenant")
	if err != nil {
		return err
	}
	var stored []Object
	for i := range largeObjects {
		stored = append(stored, configMap(t.namespace, fmt.Sprint("large-", i), "large", strings.Repeat("a", largeBytes)))
	}
	trials := []Object{t.fanOutTrigger("trial-fan-out", 1), t.slowTrigger("trial-slow"), configMap(t.namespace, "trial-signed", "signed", "")}
	return inOrder(ctx,
		func(ctx context.Context) error { return t.CreateAll(ctx, stored) },
		func(ctx context.Context) error { return t.createFromFiles(ctx, policiesIn(t.namespace), policies) },
		t.awaitInForce,
		func(ctx context.Context) error { return t.CreateAll(ctx, trials) },
		func(ctx context.Context) error {
			return Poll(ctx, "an object from each of the tenant's rules", func() error {
				count, err := t.countGenerated(ctx)
				if err == nil && count != len(trials) {
					return fmt.Errorf("there are %d", count)
				}
				return err
			})
		},
	)
}

// awaitInForce waits until Stile judges the tenant's requests by its own policies.
func (t *noisyTenant) awaitInForce(ctx context.Context) error {
	err := Poll(ctx, "the tenant's look-up", func() error { return t.lookUp(ctx, 0, "absent", 0) })
	if err != nil {
		return err
	}
	return settle(ctx)
}

// overuse returns once all is sent, long before Stile has done the work.
func (t *noisyTenant) overuse(ctx context.Context, wave string) error {
	triggers := func(count int, build func(name string) Object, rule string) func(context.Context) error {
		return func(ctx context.Context) error {
			return paced(ctx, count, lightPause, func(i int) error { return t.Create(ctx, build(fmt.Sprint(wave, "-", rule, "-", i))) })
		}
	}
	return together(ctx,
		func(ctx context.Context) error { return t.createRegexPolicies(ctx, wave) },
		triggers(t.fanOuts, func(name string) Object { return t.fanOutTrigger(name, fanOutItems) }, "fan-out"),
		triggers(t.slowTriggers, t.slowTrigger, "slow"),
		t.sendRefusedCreates,
		t.sendLookUps,
	)
}

func paced(ctx context.Context, count int, pause time.Duration, do func(i int) error) error {
	for i := range count {
		if err := do(i); err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

func (t *noisyTenant) fanOutTrigger(name string, items int) Object {
	numbers := make([]string, items)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	return configMap(t.namespace, name, "fan-out", strings.Join(numbers, ","))
}

func (t *noisyTenant) slowTrigger(name string) Object {
	return configMap(t.namespace, name, "slow", strings.Repeat("a", slowTextBytes)+"0")
}

// regexPolicy is for a kind that the tenant never sends, so that a failed one blocks none of its load.
// Its expression has its name, so no two can share a compiled one.
func (t *noisyTenant) regexPolicy(name string, repeats int) Object {
	return Object{policiesIn(t.namespace), name, fmt.Appendf(nil, `{"apiVersion":"kyverno.io/v1","kind":"Policy","metadata":{"name":%q},`+
		`"spec":{"rules":[{"name":"names","match":{"any":[{"resources":{"kinds":["Service"]}}]},`+
		`"validate":{"failureAction":"Enforce","cel":{"expressions":[{"expression":"!object.metadata.name.matches('%[1]s%s')"}]}}}]}}`,
		name, strings.Repeat("[a-z]{1000}", repeats))}
}

func (t *noisyTenant) createRegexPolicies(ctx context.Context, wave string) error {
	t.refusedPolicies = nil
	return paced(ctx, 2*t.regexPolicies, heavyPause, func(i int) error {
		policy := t.regexPolicy(fmt.Sprint("wide-", wave, "-", i), []int{regexRepeats, fittingRepeats}[i%2])
		err := t.Create(ctx, policy)
		// A refusal that names no size would mean that the Policy is faulty, and so loads nothing.
		if says(err, deniedByStile) && (says(err, "MiB") || says(err, "KiB")) {
			t.refusedPolicies = append(t.refusedPolicies, policy)
			return nil
		}
		return err
	})
}

// sendRefusedCreates uses names that are taken, which the API server finds only after admission.
// After the large ones the sizes halve, so that they fill whatever room a queue has left.
func (t *noisyTenant) sendRefusedCreates(ctx context.Context) error {
	return paced(ctx, refusedCreates, heavyPause, func(i int) error {
		size := largeBytes
		if i >= largeCreates {
			size >>= 1 + (i-largeCreates)/2
		}
		err := t.Create(ctx, configMap(t.namespace, "trial-fan-out", "signed", strings.Repeat("a", size)))
		if says(err, "already exists") {
			return nil
		}
		return errors.Join(errors.New("a create was not refused for its name"), err)
	})
}

// sendLookUps sends small requests all at once. How fast they load the API server is up to Stile.
func (t *noisyTenant) sendLookUps(ctx context.Context) error {
	t.answered.Store(0)
	var next atomic.Int64
	send := func(ctx context.Context) error {
		err := t.lookUp(ctx, int(next.Add(1)), "large", largeObjects)
		if err == nil {
			t.answered.Add(1)
		}
		// Stile may turn the tenant away at its share.
		if says(err, deniedByStile) || says(err, "failed calling webhook") {
			return nil
		}
		return err
	}
	return together(ctx, slices.Repeat([]func(context.Context) error{send}, t.lookUps)...)
}

// lookUp sends a request whose rule lists the ConfigMaps with a role, and checks the number that it found.
func (t *noisyTenant) lookUp(ctx context.Context, i int, role string, want int) error {
	account := fmt.Appendf(nil, `{"metadata":{"name":"reader","labels":{"reads":%q,"number":"%d"}}}`, role, i)
	err := t.Do(ctx, http.MethodPost, "/api/v1/namespaces/"+t.namespace+"/serviceaccounts?dryRun=All", account, nil)
	if says(err, fmt.Sprintf("found %d, %[1]d, %[1]d and %[1]d", want)) {
		return nil
	}
	return errors.Join(errors.New("the look-ups were not answered"), err)
}

func (t *noisyTenant) countGenerated(ctx context.Context) (count int, err error) {
	err = eachItem(ctx, t.Client, configMapsIn(t.namespace)+"?labelSelector=generate.kyverno.io/policy-name", func(struct{}) { count++ })
	return count, err
}

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }
