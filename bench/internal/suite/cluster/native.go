package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	// maxOverNative is the time for each Pod, so half of it is twice the Pods a second.
	maxOverNative = 0.5
	rateClients   = 4
	rateRounds    = 3
	rateSpan      = 3 * time.Second
)

// Native measures Pods admitted a second with PSS in CEL: by Stile, and by the API server's own policies.
func (s *Suite) Native(ctx context.Context) (target.Table, error) {
	table := target.Table{
		Title:  "PSS in CEL through the API server",
		Method: []string{fmt.Sprintf("%d clients create Pods by dry run; medians of %d alternating rounds of %s", rateClients, rateRounds, rateSpan)},
	}
	if !s.Sources.HasCorpus() {
		table.Method, table.Partial = []string{"NOT MEASURED, because the corpus is absent"}, true
		return table, nil
	}
	w, err := s.Sources.PSSInCEL(workload.Allowed)
	if err != nil {
		return table, err
	}
	var contenders [2][]Object
	for _, file := range w.Policies.Files {
		own, native, err := inBothForms(file.Content)
		if err != nil {
			return table, err
		}
		contenders[0], contenders[1] = append(contenders[0], own), append(contenders[1], native...)
	}
	pod, err := s.trialPod(workload.TenantNamespace(0))
	if err != nil {
		return table, err
	}
	var rates [2][]float64
	err = s.WithStile(ctx, nil, func(p *Plane, _ *Stile) error {
		err := p.CreateNamespaces(ctx, 1)
		for turn := 0; turn < 2*rateRounds && err == nil; turn++ {
			var rate float64
			rate, err = p.rateUnder(ctx, contenders[turn%2], pod)
			rates[turn%2] = append(rates[turn%2], rate)
		}
		return err
	})
	if err != nil {
		return table, err
	}
	own, native := stats.Median(rates[0]), stats.Median(rates[1])
	table.Rows = []target.Row{target.AtMost("time for each Pod, over the API server's own", native/own, "x", maxOverNative, fmt.Sprintf("%.0f Pods a second against %.0f", own, native))}
	return table, nil
}

// inBothForms gives a ValidatingPolicy, and the same expressions as a ValidatingAdmissionPolicy with its binding.
func inBothForms(text []byte) (own Object, native []Object, err error) {
	type object = map[string]any
	var policy struct {
		Metadata struct{ Name string }
		Spec     object
	}
	if err := yaml.Unmarshal(text, &policy); err != nil {
		return own, nil, err
	}
	name := policy.Metadata.Name
	build := func(group, kind, plural string, spec object) Object {
		body, marshalErr := json.Marshal(object{"apiVersion": group + "/v1", "kind": kind, "metadata": object{"name": name}, "spec": spec})
		err = errors.Join(err, marshalErr)
		return Object{"/apis/" + group + "/v1/" + plural, name, body}
	}
	const kubernetes = "admissionregistration.k8s.io"
	own = build("policies.kyverno.io", "ValidatingPolicy", "validatingpolicies", policy.Spec)
	delete(policy.Spec, "evaluation")
	delete(policy.Spec, "validationActions")
	native = []Object{
		build(kubernetes, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", policy.Spec),
		build(kubernetes, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", object{"policyName": name, "validationActions": []string{"Deny"}}),
	}
	return own, native, err
}

// rateUnder installs the policies, shows that they deny, counts Pods, and removes them again.
func (c *Client) rateUnder(ctx context.Context, policies []Object, pod Object) (float64, error) {
	await := func(denied bool) error {
		bad := []byte(`{"metadata": {"name": "bad"}, "spec": {"containers": [{"name": "c", "image": "i"}]}}`)
		for end := time.Now().Add(time.Minute); time.Now().Before(end) && sleep(ctx, 50*time.Millisecond) == nil; {
			if err := c.Do(ctx, http.MethodPost, pod.Collection, bad, nil); !denied && err == nil || denied && err != nil && strings.Contains(err.Error(), "denied") {
				return sleep(ctx, 2*time.Second) // for the rest of the policies
			}
		}
		return errors.New("the policies did not come into force, or go out of it, within a minute")
	}
	if err := c.CreateAll(ctx, policies); err != nil {
		return 0, err
	}
	if err := await(true); err != nil {
		return 0, err
	}
	rate, err := c.rateOf(ctx, pod, rateSpan)
	return rate, errors.Join(err, c.DeleteAll(ctx, policies), await(false))
}
