package workload

import (
	"fmt"
	"strconv"
	"strings"
)

// Selector is how a policy, or an exception, picks out one team.
type Selector string

// The kinds of selector.
const (
	ByLabel             Selector = "label"
	ByNamespaceWildcard Selector = "namespace-wildcard"
	ByNameWildcard      Selector = "name-wildcard"
	ByNamespaceSelector Selector = "namespace-selector"
	ByCELObjectSelector Selector = "cel-object-selector"
	// ByException and ByCELException are exceptions to one policy, each for another team's namespace.
	ByException    Selector = "exception"
	ByCELException Selector = "cel-exception"
)

// AllSelectors are all the kinds of selector.
var AllSelectors = []Selector{
	ByLabel, ByNamespaceWildcard, ByNameWildcard, ByNamespaceSelector, ByCELObjectSelector, ByException, ByCELException,
}

// In these templates $TEAM is the team's name, and $SELECTOR is one more member of the match.
// A policy wants its own team as the owner, so it denies the Pod of a team that it wrongly selects.
const (
	teamPolicy = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: owner-$TEAM
spec:
  rules:
  - name: owner
    match:
      any:
      - resources:
          kinds: [Pod]
          $SELECTOR
    validate:
      failureAction: Enforce
      message: The owner must be $TEAM.
      pattern:
        metadata:
          labels:
            owner: $TEAM
`
	teamPolicyInCEL = `apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: owner-$TEAM
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
    $SELECTOR
  validations:
  - expression: object.metadata.labels.owner == '$TEAM'
    message: The owner must be $TEAM.
`
	teamException = `apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: except-$TEAM
  namespace: policy-exceptions
spec:
  exceptions:
  - policyName: owner-t0
    ruleNames: [owner]
  match:
    any:
    - resources:
        kinds: [Pod]
        namespaces: [$TEAM-apps]
`
	teamExceptionInCEL = `apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata:
  name: except-$TEAM
  namespace: policy-exceptions
spec:
  policyRefs:
  - {kind: ValidatingPolicy, name: owner-t0}
  matchConditions:
  - name: namespace
    expression: object.metadata.namespace == '$TEAM-apps'
`
)

// selectorTemplates has an exception only for the kinds whose policy selects every Pod.
var selectorTemplates = map[Selector]struct{ policy, selector, exception string }{
	ByLabel:             {policy: teamPolicy, selector: "selector: {matchLabels: {team: $TEAM}}"},
	ByNamespaceWildcard: {policy: teamPolicy, selector: "namespaces: [$TEAM-*]"},
	ByNameWildcard:      {policy: teamPolicy, selector: "names: [$TEAM-*]"},
	ByNamespaceSelector: {policy: teamPolicy, selector: "namespaceSelector: {matchLabels: {team: $TEAM}}"},
	ByCELObjectSelector: {policy: teamPolicyInCEL, selector: "objectSelector: {matchLabels: {team: $TEAM}}"},
	ByException:         {policy: teamPolicy, exception: teamException},
	ByCELException:      {policy: teamPolicyInCEL, exception: teamExceptionInCEL},
}

func teamName(team int) string { return "t" + strconv.Itoa(team) }

// Selectors is count policies that each select one team, or one policy and count
// exceptions for other teams. The Pods are the first team's, so that exactly one
// policy judges them at any count. A larger set begins with the files of a smaller.
func (s *Sources) Selectors(by Selector, count int) (Workload, error) {
	templates, known := selectorTemplates[by]
	if !known || count < 1 {
		return Workload{}, fmt.Errorf("there is no workload of %d selectors by %q", count, by)
	}
	policy := strings.ReplaceAll(templates.policy, "$SELECTOR", templates.selector)
	file := func(template string, team int) File {
		return File{teamName(team) + ".yaml", []byte(strings.ReplaceAll(template, "$TEAM", teamName(team)))}
	}
	files := []File{file(policy, 0)}
	for team := 1; team <= by.lastTeam(count); team++ {
		if templates.exception != "" {
			files = append(files, file(templates.exception, team))
		} else {
			files = append(files, file(policy, team))
		}
	}
	w, err := s.teamPods(0, teamName(0), Allowed)
	w.Policies, w.MinPasses = Policies{"selectors by " + string(by), files}, 1
	return w, err
}

// SelectorProbes are reviews, without policies, that show all of [Sources.Selectors]
// to be in force: Pods with a wrong owner, of the first team and of the last.
func (s *Sources) SelectorProbes(by Selector, count int) ([]Workload, error) {
	const wrongOwner = "nobody"
	first, err := s.teamPods(0, wrongOwner, Denied)
	if err != nil {
		return nil, err
	}
	want := Denied
	if by.isException() {
		want = Allowed
	}
	last, err := s.teamPods(by.lastTeam(count), wrongOwner, want)
	return []Workload{first, last}, err
}

func (by Selector) isException() bool { return selectorTemplates[by].exception != "" }

// lastTeam allows for the first team having no exception.
func (by Selector) lastTeam(count int) int {
	if by.isException() {
		return count
	}
	return count - 1
}

// teamPods are Pods that every kind of selector finds to be a team's.
func (s *Sources) teamPods(team int, owner string, want Decision) (Workload, error) {
	namespace := teamName(team) + "-apps"
	all, err := reviews(rotation, func(i int) (change, error) {
		pod, name := s.newPod(TypicalPod, namespace, i)
		name = teamName(team) + "-" + name
		pod.set("metadata/name", name)
		pod.add("metadata/labels", "team", teamName(team))
		pod.add("metadata/labels", "owner", owner)
		return change{kind: podKind, namespace: namespace, name: name, object: pod.text}, pod.err
	})
	labels := fmt.Sprintf(`{"kubernetes.io/metadata.name":%q,"team":%q}`, namespace, teamName(team))
	return Workload{Reviews: all, Phase: Validate, Want: want, NamespaceLabels: map[string]string{namespace: labels}}, err
}
