package formats

import (
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
	"github.com/stile-policy/stile/webhook/internal/k8s/reportfields"
)

type exception struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Metadata   objectMeta `json:"metadata"`
	Spec       struct {
		Exceptions [1]exceptedRules `json:"exceptions"`
		Match      struct {
			All [1]struct {
				Resources exceptedResources `json:"resources"`
			} `json:"all"`
		} `json:"match"`
		PodSecurity []exclusion `json:"podSecurity,omitempty"`
	} `json:"spec"`
}

type exceptedRules struct {
	PolicyName string   `json:"policyName"`
	RuleNames  []string `json:"ruleNames"`
}

type exceptedResources struct {
	Kinds      []string `json:"kinds"`
	Names      []string `json:"names"`
	Namespaces []string `json:"namespaces,omitempty"`
}

type exclusion struct {
	ControlName string   `json:"controlName"`
	Images      []string `json:"images,omitempty"`
}

type exceptionsReport struct {
	encoding Encoding
	ttl      time.Duration
	policies policyCache
	taken    nameSet
	objects  *spool.File
}

// Exceptions returns a report of a PolicyException for each failure. Unless ttl is 0, each is
// labelled to be deleted after it. A resource without a name gets none, since
// nothing would tell it from others. Nor does a failure of one of Kubernetes' own
// policies, which no exception lifts.
func Exceptions(file *spool.File, encoding Encoding, ttl time.Duration) Report {
	return &exceptionsReport{encoding, ttl, policyCache{}, nameSet{}, file}
}

func (r *exceptionsReport) Add(outcome *offline.Outcome) error {
	for i := range outcome.Results {
		result := &outcome.Results[i]
		if result.Status != engine.StatusFail || outcome.Resource.ID.Name == "" {
			continue
		}
		metadata := objectMeta{Name: exceptionName(result, outcome.Resource.ID, r.taken)}
		if r.ttl > 0 {
			metadata.Labels = map[string]string{"cleanup.kyverno.io/ttl": r.ttl.String()}
		}
		var err error
		switch result.Policy.ID.Group {
		case "kyverno.io":
			e := newException(outcome, result, r.policies.of(result.Policy))
			e.Metadata = metadata
			err = r.add(e)
		case "policies.kyverno.io":
			err = r.add(newCELException(metadata, result.Policy.ID, outcome.Resource.ID))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *exceptionsReport) add(object any) error {
	if r.objects.Size() > 0 {
		_, err := io.WriteString(r.objects, r.encoding.separator())
		if err != nil {
			return err
		}
	}
	return r.encoding.write(r.objects, object)
}

func (r *exceptionsReport) Write(out io.Writer, _ Run) error {
	_, err := io.Copy(out, r.objects.Reader())
	return err
}

func newException(outcome *offline.Outcome, result *offline.Result, policy *policyFacts) exception {
	id := outcome.Resource.ID
	rules := []string{result.Rule}
	resources := exceptedResources{Kinds: []string{id.Kind}, Names: []string{id.Name}}
	if id.Namespace != "" {
		resources.Namespaces = []string{id.Namespace}
	}
	// What a controller makes would fail in its turn.
	for _, rule := range policy.Spec.Rules {
		names := namesOf(rule.Name)
		if depth := slices.Index(names, result.Rule); depth > 0 {
			rules = names[:depth+1]
			slices.Reverse(rules)
			resources.Kinds = append(resources.Kinds, []string{"Job", "Pod"}[2-depth:]...)
			if id.Kind == "Deployment" {
				resources.Kinds = slices.Insert(resources.Kinds, 1, "ReplicaSet")
			}
			resources.Names = append(resources.Names, id.Name+"-*")
			break
		}
	}
	e := exception{APIVersion: "kyverno.io/v2", Kind: "PolicyException"}
	e.Spec.Exceptions[0] = exceptedRules{result.Policy.ID.String(), rules}
	e.Spec.Match.All[0].Resources = resources
	controls := reportfields.FailedControls(outcome.Object, result.Violations)
	// This check stands in for the one on host paths, which applies again once it is excluded.
	if slices.ContainsFunc(result.Violations, func(v engine.Violation) bool {
		return v.Check == "restrictedVolumes" && strings.HasSuffix(v.Path, "/hostPath")
	}) {
		controls = append(controls, reportfields.Control{Name: reportfields.ControlOf("hostPathVolumes"), OnPod: true})
	}
	e.Spec.PodSecurity = exclusions(controls)
	return e
}

// exclusions is nil, which excepts the whole rule, if a check has no control to exclude.
func exclusions(controls []reportfields.Control) []exclusion {
	var all []exclusion
	add := func(e exclusion) {
		if !slices.ContainsFunc(all, func(o exclusion) bool { return o.ControlName == e.ControlName && slices.Equal(o.Images, e.Images) }) {
			all = append(all, e)
		}
	}
	for _, c := range controls {
		if c.Name == "" {
			return nil
		}
		if c.OnPod {
			add(exclusion{ControlName: c.Name})
		}
		var images []string
		for _, image := range c.Images {
			images = append(images, imageVersion.ReplaceAllString(image, "")+"*")
		}
		if len(images) > 0 {
			add(exclusion{c.Name, images})
		}
	}
	return all
}

var (
	imageVersion = regexp.MustCompile(`(:[^:/@]*)?(@.*)?$`)
	notInAName   = regexp.MustCompile(`[^a-z0-9]+`)
)

// nameSet keeps digests in place of names, since there may be millions.
type nameSet map[digest]struct{}

type digest [12]byte

func digestOf(name string) digest {
	sum := sha256.Sum256([]byte(name))
	return digest(sum[:])
}

func (s nameSet) has(name string) bool {
	_, has := s[digestOf(name)]
	return has
}

// exceptionName returns a name that Kubernetes accepts and that is not yet taken.
func exceptionName(result *offline.Result, id offline.ResourceID, taken nameSet) string {
	const longest = 253
	whole := strings.Join([]string{result.Policy.ID.String(), result.Rule, id.Namespace, id.Name}, "-")
	plain := strings.Trim(notInAName.ReplaceAllString(strings.ToLower(whole), "-"), "-")
	name := plain
	for attempt := 0; name == "" || len(name) > longest || taken.has(name); attempt++ {
		sum := sha256.Sum256(fmt.Append(nil, whole, id.Kind, len(taken), attempt))
		name = strings.TrimLeft(fmt.Sprintf("%s-%x", plain[:min(len(plain), longest-9)], sum[:4]), "-")
	}
	taken[digestOf(name)] = struct{}{}
	return name
}
