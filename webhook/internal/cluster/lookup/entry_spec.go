package lookup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	defaultRefresh = 10 * time.Minute
	defaultRetries = 3
)

// entrySpec is a checked GlobalContextEntry. It has either a selection or a call.
type entrySpec struct {
	selection   *kube.Selection
	call        engine.Query
	refresh     time.Duration
	retries     int
	projections map[string]*jmespath.Expression
}

type writtenEntry struct {
	KubernetesResource *struct{ Group, Version, Resource, Namespace string }
	APICall            *writtenCall
	Projections        []struct{ Name, JMESPath string }
}

type writtenCall struct {
	URLPath, Method, RefreshInterval string
	RetryLimit                       int
	Data                             []struct {
		Key   string
		Value json.RawMessage
	}
	Service *struct {
		URL, CABundle string
		Headers       []struct{ Key, Value string }
	}
}

// CheckEntry says what is wrong with a GlobalContextEntry.
func CheckEntry(object []byte) error {
	_, err := parseEntry(object)
	return err
}

func parseEntry(object []byte) (*entrySpec, error) {
	var stored struct{ Spec json.RawMessage }
	if err := json.Unmarshal(object, &stored); err != nil || stored.Spec == nil {
		return nil, errors.New("spec is required")
	}
	var written writtenEntry
	decoder := json.NewDecoder(bytes.NewReader(stored.Spec))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&written); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	spec := &entrySpec{projections: map[string]*jmespath.Expression{}}
	for i, projection := range written.Projections {
		expression, err := jmespath.Compile(projection.JMESPath)
		if err != nil {
			return nil, fmt.Errorf("spec.projections[%d].jmesPath: %w", i, err)
		}
		if projection.Name == "" || spec.projections[projection.Name] != nil {
			return nil, fmt.Errorf("spec.projections[%d] needs a name of its own", i)
		}
		spec.projections[projection.Name] = expression
	}
	switch listed := written.KubernetesResource; {
	case (listed == nil) == (written.APICall == nil):
		return nil, errors.New("spec needs either kubernetesResource or apiCall")
	case listed == nil:
		return spec, spec.setCall(written.APICall)
	case listed.Version == "" || listed.Resource == "" || listed.Group == "" && listed.Version != "v1":
		return nil, errors.New("spec.kubernetesResource needs a version and a resource, and outside the core group a group")
	default:
		spec.selection = &kube.Selection{Resource: kube.Resource{Group: listed.Group, Version: listed.Version, Name: listed.Resource}, Namespace: listed.Namespace}
		return spec, nil
	}
}

func (s *entrySpec) setCall(written *writtenCall) (err error) {
	s.refresh, s.retries = defaultRefresh, defaultRetries
	if written.RetryLimit > 0 {
		s.retries = written.RetryLimit
	}
	if written.RefreshInterval != "" {
		if s.refresh, err = time.ParseDuration(written.RefreshInterval); err != nil || s.refresh <= 0 {
			return errors.New("spec.apiCall.refreshInterval must be a positive duration, such as 10m")
		}
	}
	s.call = engine.Query{Type: engine.QueryAPICall, Method: written.Method, URL: written.URLPath}
	switch {
	case (written.Service == nil) == (written.URLPath == ""):
		return errors.New("spec.apiCall needs either urlPath or service")
	case written.Method == http.MethodPost:
		body := map[string]json.RawMessage{}
		for _, pair := range written.Data {
			body[pair.Key] = pair.Value
		}
		s.call.Body, err = json.Marshal(body)
	case written.Method != "" && written.Method != http.MethodGet:
		return errors.New("spec.apiCall.method must be GET or POST")
	case written.Data != nil:
		return errors.New("spec.apiCall.data needs the method POST")
	}
	if service := written.Service; service != nil {
		s.call.Type, s.call.URL, s.call.CABundle, s.call.Headers = engine.QueryService, service.URL, service.CABundle, map[string][]string{}
		for _, header := range service.Headers {
			s.call.Headers[header.Key] = append(s.call.Headers[header.Key], header.Value)
		}
	}
	return err
}
