package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// purpose is what a right is needed for.
type purpose string

const (
	forLookups purpose = "look-ups"
	forJobs    purpose = "generation or mutation of existing objects"
	forCleanup purpose = "cleanup"
	forScans   purpose = "scans"
	// forOpen is a right that Kyverno was given, and of which no text shows whether a policy uses it.
	forOpen purpose = "resources that are chosen at run time"
)

// right is one verb on one resource, or on the objects of it that names lists with commas.
type right struct {
	group, resource, names, verb string
	purpose                      purpose
}

func (r right) rule() rbac.Rule {
	rule := rbac.Rule{Groups: []string{r.group}, Resources: []string{r.resource}, Verbs: []string{r.verb}}
	if r.names != "" {
		rule.Names = items(r.names)
	}
	return rule
}

func (r right) isIn(granted *rbac.Granted) bool {
	covering := new(rbac.Granted)
	for _, rule := range granted.Rules {
		if r.names != "" && len(without(items(r.names), rule.Names)) == 0 {
			rule.Names = nil
		}
		covering.Rules = append(covering.Rules, rule)
	}
	return len(covering.MissingVerbs(r.group, r.resource, r.verb)) == 0
}

func (r right) reads() bool { return r.verb == "get" || r.verb == "list" || r.verb == "watch" }

// needs has each right, and who needs it.
type needs struct {
	order []right
	users map[right][]string
}

func (n *needs) add(user string, why purpose, rules ...rbac.Rule) {
	for _, rule := range rules {
		for _, group := range rule.Groups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					r := right{group, resource, strings.Join(rule.Names, ","), verb, why}
					if n.users[r] == nil {
						n.order = append(n.order, r)
					}
					n.users[r] = append(n.users[r], user)
				}
			}
		}
	}
}

// needs lists what the stored policies ask of an engine's rights.
func (c *check) needs() *needs {
	n := &needs{users: map[right][]string{}}
	var openReader, openWriter string
	addLookups := func(user string, object []byte) {
		found := lookupsOf(object, c.catalog)
		for _, need := range found.needs {
			n.add(user, forLookups, rbac.Rule{Groups: []string{need.Group}, Resources: []string{need.Resource}, Verbs: need.Verbs})
		}
		if found.isOpen {
			openReader = user
		}
	}
	nothing := rbac.Check{Catalog: c.catalog, Own: new(rbac.Granted), Cleanup: new(rbac.Granted)}
	for _, p := range c.stored.policies {
		addLookups(p.String(), p.Doc.JSON())
		n.add(p.String(), forScans, nothing.Of(nil, p.Scanned()).Reads...)
		for _, job := range p.Compiled().Background().Jobs {
			missing, why := nothing.Of([]engine.Job{job}, nil), forJobs
			if missing.Deletes {
				why = forCleanup
			} else if len(job.Writes) == 0 || p.ID.Group == policygroup.CEL || missing.Kinds != nil {
				openWriter = p.String()
			}
			n.add(p.String(), why, slices.Concat(missing.Work, missing.Reads)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.stored.entries)) {
		addLookups("GlobalContextEntry "+name, c.stored.entries[name])
	}
	if openWriter != "" {
		n.add(openWriter, forOpen, c.givenTo(nil, background)...)
	}
	if openReader != "" {
		n.add(openReader, forOpen, c.givenTo([]string{"get", "list"}, admission, background, reporting)...)
	}
	if c.kyvernoStays() { // It keeps the label.
		return n
	}
	for _, rule := range c.givenTo([]string{"delete"}, cleanup) {
		rule.Verbs = []string{"list", "watch", "delete"}
		n.add("the label cleanup.kyverno.io/ttl", forCleanup, rule)
	}
	return n
}

// plumbing are the groups in which Kyverno's core roles have only what it needs to run.
var plumbing = strings.Fields(`kyverno.io policies.kyverno.io reports.kyverno.io wgpolicyk8s.io openreports.io
	admissionregistration.k8s.io coordination.k8s.io events.k8s.io`)

// givenTo returns the rules that some controllers have for their policies, cut to some verbs unless those are nil.
func (c *check) givenTo(verbs []string, controllers ...string) (rules []rbac.Rule) {
	for _, held := range c.roles.held(c.kyverno.accounts(controllers...)...) {
		isChart := c.kyverno.owns(&held.Metadata)
		for _, rule := range held.Rules {
			isPlumbing := len(without(rule.Groups, plumbing)) < len(rule.Groups)
			if isChart && isPlumbing && !strings.HasSuffix(held.Metadata.Name, ":additional") {
				continue
			}
			if verbs != nil && slices.Contains(rule.Verbs, "*") {
				rule.Verbs = verbs
			} else if verbs != nil {
				rule.Verbs = without(verbs, without(verbs, rule.Verbs))
			}
			if len(rule.Verbs) > 0 {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// gap is some rights on one resource that a Stile would lack.
type gap struct {
	rule      rbac.Rule
	purpose   purpose
	inKyverno bool
	// isNew says that Stile needs it though Kyverno does not: Stile reads and watches a trigger, where Kyverno is sent it.
	isNew bool
	users []string
}

func (c *check) gaps(t *target) (gaps []gap) {
	own, deleter := t.accounts()
	after := c.rolesAfter(t)
	stile := map[bool]*rbac.Granted{false: after.granted(own), true: after.granted(deleter)}
	kyverno := map[bool]*rbac.Granted{false: c.roles.granted(c.kyverno.accounts(components...)...), true: c.roles.granted(c.kyverno.accounts(cleanup)...)}
	n := c.needs()
	for _, r := range n.order {
		deletes := r.purpose == forCleanup
		if r.isIn(stile[deletes]) {
			continue
		}
		next := gap{rule: r.rule(), purpose: r.purpose, inKyverno: r.isIn(kyverno[deletes]), users: sortedSet(n.users[r])}
		next.isNew = !next.inKyverno && r.purpose == forJobs && r.reads()
		i := slices.IndexFunc(gaps, func(g gap) bool {
			return g.purpose == next.purpose && g.inKyverno == next.inKyverno && g.isNew == next.isNew && sameObjects(g.rule, next.rule)
		})
		if i < 0 {
			gaps = append(gaps, next)
			continue
		}
		gaps[i].rule.Verbs = append(gaps[i].rule.Verbs, r.verb)
		gaps[i].users = sortedSet(slices.Concat(gaps[i].users, next.users))
	}
	return gaps
}

func sameObjects(a, b rbac.Rule) bool {
	return a.Groups[0] == b.Groups[0] && a.Resources[0] == b.Resources[0] && slices.Equal(a.Names, b.Names)
}

// carryRights proposes only what Kyverno has: a wider right is for a person to grant.
func (c *check) carryRights(values tree, wanted *target) {
	var rules []rbac.Rule
	for _, g := range c.gaps(wanted) {
		if !g.inKyverno || g.purpose == forCleanup {
			continue
		}
		if i := slices.IndexFunc(rules, func(rule rbac.Rule) bool { return sameObjects(rule, g.rule) }); i >= 0 {
			rules[i].Verbs = sortedSet(slices.Concat(rules[i].Verbs, g.rule.Verbs))
		} else {
			rules = append(rules, g.rule)
		}
	}
	if rules != nil {
		values.put(rules, "rbac", "extraRules")
	}
}

func (c *check) compareRights(actual *target) {
	for _, g := range c.gaps(actual) {
		missing := rbac.Missing{Work: []rbac.Rule{g.rule}, Deletes: g.purpose == forCleanup}
		f := Finding{Level: Different, Area: ofRights, Remedy: missing.Advice()}
		f.Subject = strings.Join(g.rule.Verbs, ", ") + " " + strings.TrimSuffix(g.rule.Resources[0]+"."+g.rule.Groups[0], ".")
		cause := "Kyverno has this right, and Stile would not"
		switch {
		case g.isNew:
			cause = "Kyverno does without this right, and Stile cannot"
		case !g.inKyverno:
			f.Level, cause = Note, "neither Kyverno nor Stile has this right in every namespace"
		case g.purpose != forCleanup:
			f.Remedy = "take rbac.extraRules from the Helm values"
		}
		f.Message = fmt.Sprintf("%s; it is for %s, by %s", cause, g.purpose, some(g.users))
		c.add(f)
	}
	c.compareLocalRights(actual)
}

// compareLocalRights names what Kyverno may do in single namespaces, which no Helm value can carry over.
func (c *check) compareLocalRights(actual *target) {
	own, deleter := actual.accounts()
	for _, b := range c.roles.local {
		if c.kyverno.owns(&b.Metadata) || b.Metadata.Namespace == c.kyverno.namespace && b.Metadata.Labels[instanceLabel] == c.kyverno.release {
			continue
		}
		for _, component := range components {
			account := own
			if component == cleanup {
				account = deleter
			}
			isCarried := func(other binding) bool {
				return other.Metadata.Namespace == b.Metadata.Namespace && other.RoleRef == b.RoleRef && other.covers(account)
			}
			if slices.ContainsFunc(c.kyverno.accounts(component), b.names) && !slices.ContainsFunc(c.roles.local, isCarried) {
				c.add(Finding{
					Level: Different, Area: ofRights, Subject: "RoleBinding " + b.Metadata.Key().String(),
					Message: fmt.Sprintf("it gives Kyverno the %s %s, and Stile would not have that", b.RoleRef.Kind, b.RoleRef.Name),
					Remedy:  "add the ServiceAccount " + account.String() + " to its subjects",
				})
			}
		}
	}
}
