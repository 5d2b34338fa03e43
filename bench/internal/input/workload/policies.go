package workload

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// File is a file of policies.
type File struct {
	Name    string
	Content []byte
}

// Policies are the files that a workload loads.
type Policies struct {
	// Origin says where the files come from, for a report.
	Origin string
	Files  []File
}

// Write saves the files in dir, for a server to load.
func (p Policies) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range p.Files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), file.Content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

type action string

const (
	enforce action = "Enforce"
	audit   action = "Audit"
)

var actionField = regexp.MustCompile(`(?m)^(\s*(?:validationFailureAction|failureAction):\s*)["']?\w+["']?`)

// readPolicies reads policy files, and gives all their rules one action.
func readPolicies(paths []string, to action) ([]File, error) {
	files := make([]File, len(paths))
	for i, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if to != audit && !actionField.Match(content) {
			return nil, fmt.Errorf("%s has no failure action to set to %s", path, to)
		}
		files[i] = File{filepath.Base(path), actionField.ReplaceAll(content, []byte("${1}"+to))}
	}
	return files, nil
}

const corpusPodSecurityPolicies = 18

// podSecurity returns the Pod Security policies, set to Enforce: the corpus's if
// it is there, and the project's own if not.
func (s *Sources) podSecurity() (Policies, error) {
	origin, dirs := "testdata/pss (the corpus is absent)", []string{filepath.Join(s.Root, "testdata", "pss")}
	if s.library != "" {
		origin = "../shared/corpus/library/pod-security/{baseline,restricted}"
		dirs = []string{filepath.Join(s.library, "pod-security", "baseline"), filepath.Join(s.library, "pod-security", "restricted")}
	}
	var paths []string
	for _, dir := range dirs {
		found, err := findPolicyFiles(dir, clusterPolicyKind)
		if err != nil {
			return Policies{}, err
		}
		paths = append(paths, found...)
	}
	if len(paths) == 0 || s.library != "" && len(paths) != corpusPodSecurityPolicies {
		return Policies{}, fmt.Errorf("%s has %d policy files, which is not the PSS workload", origin, len(paths))
	}
	files, err := readPolicies(paths, enforce)
	return Policies{origin, files}, err
}

var (
	clusterPolicyKind    = regexp.MustCompile(`(?m)^kind: ClusterPolicy\s*$`)
	validatingPolicyKind = regexp.MustCompile(`(?m)^kind: ValidatingPolicy\s*$`)
)

// findPolicyFiles passes over hidden directories, where the corpus keeps tests.
func findPolicyFiles(dir string, kind *regexp.Regexp) (paths []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case entry.IsDir() || filepath.Ext(path) != ".yaml":
			return nil
		}
		content, err := os.ReadFile(path)
		if kind.Match(content) {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// fromLibrary reads policies of the corpus by "category/name".
func (s *Sources) fromLibrary(to action, names ...string) ([]File, error) {
	if s.library == "" {
		return nil, ErrNoCorpus
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(s.library, name, filepath.Base(name)+".yaml")
	}
	return readPolicies(paths, to)
}

// Scope is how a tenant's policy is tied to its namespace.
type Scope string

// The scopes.
const (
	// Namespaced is a Policy in the tenant's namespace.
	Namespaced Scope = "namespaced"
	// ClusterWide is a ClusterPolicy whose rules name the tenant's namespace.
	ClusterWide Scope = "cluster"
)

// RulesPerTenant is the number of rules in the tenant policy.
const RulesPerTenant = 2

const (
	firstTenantID    = 54005
	tenantPolicyName = "tenant-pod-policy"
)

// TenantNamespace is the namespace of the i-th tenant.
func TenantNamespace(i int) string { return "tenant-" + strconv.Itoa(i) }

// TenantID is the user id that the i-th copy of the tenant policy gives a Pod.
func TenantID(i int) int { return firstTenantID + i }

// tenantPolicyFile returns a copy of the tenant policy with an id of its own.
func (s *Sources) tenantPolicyFile(scope Scope, namespace, name string, id int) (File, error) {
	type replacement struct{ old, new string }
	replacements := []replacement{
		{"name: " + tenantPolicyName, "name: " + name},
		{strconv.Itoa(firstTenantID), strconv.Itoa(id)},
		{TenantNamespace(0), namespace},
	}
	if scope == ClusterWide {
		const kinds = "          kinds:\n"
		replacements = append(replacements,
			replacement{"kind: Policy\n", "kind: ClusterPolicy\n"},
			replacement{"  namespace: " + namespace + "\n", ""},
			replacement{kinds, "          namespaces:\n          - " + namespace + "\n" + kinds})
	}
	content := s.tenantPolicy
	for _, r := range replacements {
		if !bytes.Contains(content, []byte(r.old)) {
			return File{}, fmt.Errorf("testdata/workloads/tenant-policy.yaml has no %q to replace", r.old)
		}
		content = bytes.ReplaceAll(content, []byte(r.old), []byte(r.new))
	}
	return File{namespace + "-" + name + ".yaml", content}, nil
}

// tenantPolicies returns count copies of the tenant policy. place gives the
// namespace and the name of each.
func (s *Sources) tenantPolicies(scope Scope, count int, place func(i int) (namespace, name string)) (Policies, error) {
	if count < 1 {
		return Policies{}, fmt.Errorf("a workload needs at least one policy, not %d", count)
	}
	policies := Policies{"testdata/workloads/tenant-policy.yaml", make([]File, count)}
	for i := range policies.Files {
		namespace, name := place(i)
		var err error
		if policies.Files[i], err = s.tenantPolicyFile(scope, namespace, name, firstTenantID+i); err != nil {
			return Policies{}, err
		}
	}
	return policies, nil
}
