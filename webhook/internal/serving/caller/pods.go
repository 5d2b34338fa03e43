package caller

import (
	"context"
	"net/netip"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type pod struct {
	Meta kube.Meta `json:"metadata"`
	Spec struct {
		HostNetwork bool `json:"hostNetwork"`
	} `json:"spec"`
}

// podsAt reports whether any running Pod has the address, and gives one of them that has no business calling a webhook.
func (s *Sources) podsAt(ctx context.Context, address netip.Addr) (anyPod bool, tenant *pod, err error) {
	// A finished Pod keeps in its status an address that another may have by now.
	running := "status.podIP=" + address.String() + ",status.phase!=Succeeded,status.phase!=Failed"
	// Addresses have no index, so without the cache this would read every Pod from etcd.
	pods, err := kube.ListAs[pod](ctx, s.config.Client, kube.Selection{Resource: kube.Pods, FieldSelector: running, FromCache: true})
	if err != nil {
		return false, nil, err
	}
	for _, p := range pods {
		mayCall, err := s.mayCall(ctx, &p, address)
		if !mayCall || err != nil {
			return true, &p, err
		}
	}
	return len(pods) > 0, nil, nil
}

// mayCall tells the Pods that real calls come from: tunnel agents, API servers on their node's network, and aggregated API servers.
func (s *Sources) mayCall(ctx context.Context, p *pod, address netip.Addr) (bool, error) {
	if p.Spec.HostNetwork || p.Meta.Namespace == "kube-system" || slices.Contains(s.config.Allowed.Namespaces, p.Meta.Namespace) {
		return true, nil
	}
	services, err := s.aggregatedServices(ctx, p.Meta.Namespace)
	if err != nil {
		return false, err
	}
	for _, service := range services {
		isBehind, err := s.isBehind(ctx, service, p, address)
		if isBehind || err != nil {
			return isBehind, err
		}
	}
	return false, nil
}

// aggregatedServices lists the Services of a namespace that some APIService names.
func (s *Sources) aggregatedServices(ctx context.Context, namespace string) (services []kube.Key, err error) {
	type apiService struct {
		Spec struct{ Service kube.Key }
	}
	all, err := kube.ListAs[apiService](ctx, s.config.Client, kube.Selection{Resource: kube.APIServices})
	for _, each := range all {
		if service := each.Spec.Service; service.Namespace == namespace && !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	return services, err
}

// isBehind goes by the selector first, because a new Pod is selected before it is an endpoint.
func (s *Sources) isBehind(ctx context.Context, key kube.Key, p *pod, address netip.Addr) (bool, error) {
	var service struct {
		Spec struct{ Selector map[string]string }
	}
	err := s.config.Client.Get(ctx, kube.Services.Path(key.Namespace, key.Name), &service)
	switch {
	case kube.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, err
	case len(service.Spec.Selector) > 0:
		return kube.LabelSelector{MatchLabels: service.Spec.Selector}.Selects(p.Meta.Labels), nil
	}
	return s.isEndpointOf(ctx, key, address)
}

func (s *Sources) isEndpointOf(ctx context.Context, service kube.Key, address netip.Addr) (bool, error) {
	found, err := kube.ListAs[kube.EndpointSlice](ctx, s.config.Client, kube.EndpointsOf(service))
	return slices.ContainsFunc(found, func(slice kube.EndpointSlice) bool { return slice.Has(address) }), err
}
