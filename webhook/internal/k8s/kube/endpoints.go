package kube

import "net/netip"

// EndpointSlice is some of a Service's endpoints.
type EndpointSlice struct {
	Meta  Meta `json:"metadata"`
	Ports []struct {
		Name string `json:"name"`
		Port int    `json:"port"`
	} `json:"ports"`
	Endpoints []Endpoint `json:"endpoints"`
}

// Endpoint is one backend of a Service.
type Endpoint struct {
	Addresses  []string `json:"addresses"`
	Conditions struct {
		Ready   *bool `json:"ready"`
		Serving *bool `json:"serving"`
	} `json:"conditions"`
	TargetRef Reference `json:"targetRef"`
}

// EndpointsOf selects the slices of a Service.
func EndpointsOf(service Key) Selection {
	return Selection{Resource: EndpointSlices, Namespace: service.Namespace, LabelSelector: "kubernetes.io/service-name=" + service.Name}
}

// IsServing reports whether the endpoint may get calls. Unlike "ready", that also holds while it terminates.
func (e *Endpoint) IsServing() bool {
	if e.Conditions.Serving != nil {
		return *e.Conditions.Serving
	}
	return e.Conditions.Ready == nil || *e.Conditions.Ready
}

// Has reports whether one of the slice's endpoints has the address.
func (s *EndpointSlice) Has(address netip.Addr) bool {
	for _, endpoint := range s.Endpoints {
		for _, text := range endpoint.Addresses {
			if parsed, err := netip.ParseAddr(text); err == nil && parsed == address {
				return true
			}
		}
	}
	return false
}
