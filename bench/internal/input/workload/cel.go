package workload

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

const corpusCELPolicies = 16

var auditAction = regexp.MustCompile(`(validationActions:\s*- )Audit`)

// PSSInCEL is [Sources.PSS] with the corpus's ValidatingPolicies, set to Deny.
func (s *Sources) PSSInCEL(want Decision) (Workload, error) {
	if s.library == "" {
		return Workload{}, ErrNoCorpus
	}
	w, err := s.PSS(TypicalPod, want)
	if err != nil {
		return w, err
	}
	w.Policies = Policies{Origin: "../shared/corpus/library/pod-security-vpol"}
	folders, err := filepath.Glob(filepath.Join(s.library, "pod-security-vpol", "*", "*"))
	for _, folder := range folders {
		name := filepath.Base(folder) + ".yaml"
		if content, err := os.ReadFile(filepath.Join(folder, name)); err == nil && auditAction.Match(content) {
			w.Policies.Files = append(w.Policies.Files, File{name, auditAction.ReplaceAll(content, []byte("${1}Deny"))})
		}
	}
	if len(w.Policies.Files) != corpusCELPolicies {
		return w, fmt.Errorf("%s has %d policies in Audit, not %d", w.Policies.Origin, len(w.Policies.Files), corpusCELPolicies)
	}
	w.MinPasses = min(w.MinPasses, corpusCELPolicies)
	return w, err
}

// TenantsInCEL is the validate phase of [Sources.Tenants], with NamespacedValidatingPolicies.
func (s *Sources) TenantsInCEL(count int) (Workload, error) {
	const origin = "testdata/workloads/tenant-policy-cel.yaml"
	template, err := os.ReadFile(filepath.Join(s.Root, origin))
	if err != nil {
		return Workload{}, err
	}
	w, err := s.Tenants(count, Namespaced, Validate, TypicalPod)
	w.Policies.Origin = origin
	for i := range w.Policies.Files {
		content := bytes.ReplaceAll(template, []byte(strconv.Itoa(firstTenantID)), []byte(strconv.Itoa(TenantID(i))))
		w.Policies.Files[i].Content = bytes.ReplaceAll(content, []byte(TenantNamespace(0)), []byte(TenantNamespace(i)))
	}
	return w, err
}
