package policyreport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// API is the API group of reports.
type API string

// The choices. The zero value is Auto too.
const (
	Auto        API = "auto"
	WGPolicy    API = "wgpolicyk8s.io"
	OpenReports API = "openreports.io"
)

// apis has first the one that is taken when in doubt.
var apis = []API{WGPolicy, OpenReports}

func (a API) resource(isNamespaced bool) (resource kube.Resource, kind string) {
	switch {
	case a == OpenReports && isNamespaced:
		return kube.Resource{Group: string(a), Version: "v1alpha1", Name: "reports"}, "Report"
	case a == OpenReports:
		return kube.Resource{Group: string(a), Version: "v1alpha1", Name: "clusterreports"}, "ClusterReport"
	case isNamespaced:
		return kube.Resource{Group: string(a), Version: "v1alpha2", Name: "policyreports"}, "PolicyReport"
	}
	return kube.Resource{Group: string(a), Version: "v1alpha2", Name: "clusterpolicyreports"}, "ClusterPolicyReport"
}

// apiNote is the API that an installation writes. It is a stored format.
type apiNote struct {
	API API `json:"api"`
}

func (r *Reporter) serves(api API) bool {
	catalog := r.env.Discovery.Current()
	resource, _ := api.resource(true)
	return catalog != nil && slices.ContainsFunc(catalog.Served, func(s kube.Served) bool { return s.Resource == resource })
}

// mayUse reports whether the operator allows an API, and the cluster has it.
func (r *Reporter) mayUse(api API) bool {
	return (r.config.API == api || r.config.API == Auto) && r.serves(api)
}

func (r *Reporter) isInstalled() bool { return slices.ContainsFunc(apis, r.mayUse) }

// home is the form in which reports are written.
func (r *Reporter) home(ctx context.Context) (form, error) {
	api := r.api.Load()
	if api == nil || !r.mayUse(*api) {
		agreed, err := r.agreeOnAPI(ctx)
		if err != nil {
			return form{}, fmt.Errorf("choosing the API of reports: %w", err)
		}
		api = &agreed
		r.api.Store(api)
	}
	return form{*api, r.env.Policies.Groups() != policygroup.Both}, nil
}

// agreeOnAPI keeps the first replica's choice for all the others, and for good.
func (r *Reporter) agreeOnAPI(ctx context.Context) (API, error) {
	var note apiNote
	head, err := r.config.Store.Read(ctx, r.config.Store.Name("api"), &note)
	if err == nil && slices.Contains(apis, note.API) && r.mayUse(note.API) {
		return note.API, nil
	}
	if err == nil {
		note.API, err = r.apiInUse(ctx)
	}
	if err == nil {
		_, err = r.config.Store.Write(ctx, head, "", note)
	}
	if kube.IsConflict(err) { // Another replica was first.
		_, err = r.config.Store.Read(ctx, head.Name, &note)
	}
	return note.API, err
}

// apiInUse goes by the report that was written last, since Kyverno leaves the old ones when it changes its API.
func (r *Reporter) apiInUse(ctx context.Context) (API, error) {
	// An aggregated API that is down has not been uninstalled.
	for _, failed := range r.env.Discovery.Current().FailedGroups {
		if r.config.API == Auto && slices.Contains(apis, API(failed)) {
			return "", fmt.Errorf("%s does not answer", failed)
		}
	}
	usable := slices.DeleteFunc(slices.Clone(apis), func(api API) bool { return !r.mayUse(api) })
	switch len(usable) {
	case 0:
		return "", errNotInstalled
	case 1:
		return usable[0], nil
	}
	chosen, latest := usable[0], time.Time{}
	selector := fmt.Sprintf("%s in (%s,%s)", work.ManagedByLabel, work.ManagedBy, work.ManagedApart)
	for _, api := range usable {
		for _, isNamespaced := range []bool{true, false} {
			resource, _ := api.resource(isNamespaced)
			_, err := r.env.Client.List(ctx, kube.Selection{Resource: resource, LabelSelector: selector, MetadataOnly: true}, func(item json.RawMessage) error {
				if written := kube.HistoryOf(item).Written.Time(); written.After(latest) {
					chosen, latest = api, written
				}
				return nil
			})
			if err != nil && !isOutOfReach(err) {
				return "", err
			}
		}
	}
	return chosen, nil
}

var errNotInstalled = errors.New("the cluster lacks its CRDs")

func isOutOfReach(err error) bool { return kube.IsNotFound(err) || kube.IsUnauthorized(err) }
