// Package suite runs the test cases of kyverno-test.yaml files.
package suite

import (
	"cmp"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// DefaultFileName is the usual name of a test manifest.
const DefaultFileName = "kyverno-test.yaml"

// manifest is a cli.kyverno.io/v1alpha1 Test.
type manifest struct {
	offline.Header
	Name      string          `json:"name"` // the old place of metadata.name
	Policies  []string        `json:"policies"`
	Resources []string        `json:"resources"`
	Variables string          `json:"variables"`
	Values    *offline.Values `json:"values"`
	UserInfo  string          `json:"userinfo"`
	Results   []row           `json:"results"`
	Checks    []assertion     `json:"checks"`

	Exceptions       []string `json:"exceptions"`
	TargetResources  []string `json:"targetResources"`
	ClusterResources []string `json:"clusterResources"`
	Context          string   `json:"context"`
	offline.Mocks

	ParamResources []string `json:"paramResources"`
	JSONPayload    string   `json:"jsonPayload"`
	JSONPayloads   []string `json:"jsonPayloads"`

	EnvoyPayloads decode.Unsupported `json:"envoyPayloads"`
	HTTPPayloads  decode.Unsupported `json:"httpPayloads"`
}

// row is one entry of a manifest's results.
type row struct {
	Policy                 string           `json:"policy"`
	Rule                   string           `json:"rule"`
	Kind                   string           `json:"kind"`
	Resources              []string         `json:"resources"`
	ResourceSpecs          []resourceSpec   `json:"resourceSpecs"`
	Operation              engine.Operation `json:"operation"`
	Result                 engine.Status    `json:"result"`
	PatchedResources       string           `json:"patchedResources"`
	GeneratedResource      string           `json:"generatedResource"`
	GeneratedResources     []string         `json:"generatedResources"`
	CloneSourceResource    string           `json:"cloneSourceResource"`
	FailOnMissingResources bool             `json:"failOnMissingResources"`

	// Old spellings.
	Status          engine.Status `json:"status"`
	Resource        string        `json:"resource"`
	Namespace       string        `json:"namespace"`
	PatchedResource string        `json:"patchedResource"`

	// These repeat what the policy's own kind says.
	IsDeletingPolicy            bool `json:"isDeletingPolicy"`
	IsGeneratingPolicy          bool `json:"isGeneratingPolicy"`
	IsImageValidatingPolicy     bool `json:"isImageValidatingPolicy"`
	IsMutatingAdmissionPolicy   bool `json:"isMutatingAdmissionPolicy"`
	IsMutatingPolicy            bool `json:"isMutatingPolicy"`
	IsValidatingAdmissionPolicy bool `json:"isValidatingAdmissionPolicy"`
	IsValidatingPolicy          bool `json:"isValidatingPolicy"`
}

type resourceSpec struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Subresource is a part of the object that the other fields name.
	Subresource string `json:"subresource"`
}

var statuses = []engine.Status{engine.StatusPass, engine.StatusFail, engine.StatusSkip, offline.StatusWarn, engine.StatusError}

func decodeManifest(doc engine.Document) (*manifest, engine.Diagnostics) {
	m := new(manifest)
	found := decode.Into(doc, m)
	if found != nil {
		return nil, found
	}
	if len(m.Results)+len(m.Checks) == 0 {
		found = append(found, doc.Errorf("/results", "this test expects no results, so it tests nothing"))
	}
	if m.Values != nil {
		found = append(found, m.Values.Check(doc, "/values")...)
	}
	for i := range m.Results {
		found = append(found, m.Results[i].settle(doc, decode.Item("/results", i))...)
	}
	for i := range m.Checks {
		found = append(found, m.Checks[i].compile(doc, decode.Item("/checks", i))...)
	}
	return m, found
}

// settle moves old spellings to the new ones, and reports the row's mistakes.
func (r *row) settle(doc engine.Document, pointer string) (found engine.Diagnostics) {
	report := func(field, message string) { found = append(found, doc.Errorf(pointer+"/"+field, "%s", message)) }
	if r.Result != "" && r.Status != "" && r.Result != r.Status {
		report("status", "status is the old name of result, and they differ")
	}
	if r.PatchedResources != "" && r.PatchedResource != "" && r.PatchedResources != r.PatchedResource {
		report("patchedResource", "patchedResource is the old name of patchedResources, and they differ")
	}
	r.Result, r.PatchedResources = cmp.Or(r.Result, r.Status), cmp.Or(r.PatchedResources, r.PatchedResource)
	if r.GeneratedResource != "" && len(r.GeneratedResources) == 0 {
		r.GeneratedResources = []string{r.GeneratedResource}
	}
	if r.Policy == "" {
		report("policy", "this row names no policy")
	}
	if !slices.Contains(statuses, r.Result) {
		report("result", "result must be pass, fail, skip, warn or error")
	}
	if !slices.Contains([]engine.Operation{"", engine.Create, engine.Update, engine.Delete}, r.Operation) {
		report("operation", "operation must be CREATE, UPDATE or DELETE")
	}
	return found
}
