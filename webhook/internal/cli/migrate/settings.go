package migrate

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// setting is a key of the ConfigMap that both engines have.
type setting struct {
	key string
	// absent is what Kyverno takes it for if it is missing. Stile's defaults are those of Kyverno's chart instead.
	absent string
	// value is for Helm, and meaning is the same for any two texts that do the same.
	value   func(text string) any
	meaning func(text string) []string
}

var sharedSettings = []setting{
	{"resourceFilters", "", func(text string) any { return strings.Join(filtersOf(text), " ") }, filtersOf},
	{"excludeGroups", "", asText, items},
	{"excludeUsernames", "", asText, items},
	{"excludeRoles", "", asText, items},
	{"excludeClusterRoles", "", asText, items},
	{"webhooks", "", selectorsValue, selectorsMeaning},
	{"webhookAnnotations", "", annotationsValue, annotationsMeaning},
	{"webhookLabels", "", func(text string) any { return fromJSON(text, map[string]string{}) }, pairsOf},
	{"matchConditions", "", func(text string) any { return fromJSON(text, []kube.Condition{}) }, conditionsOf},
	{"defaultRegistry", "docker.io", asText, func(text string) []string { return []string{cmp.Or(text, "docker.io")} }},
	switchSetting("enableDefaultRegistryMutation", "true"),
	switchSetting("generateSuccessEvents", "false"),
	{"successEventActions", "", asText, items},
}

func switchSetting(key, absent string) setting {
	isOn := func(text string) bool {
		value, _ := strconv.ParseBool(cmp.Or(text, absent)) // It has been checked.
		return value
	}
	return setting{key, absent, func(text string) any { return isOn(text) }, func(text string) []string { return []string{strconv.FormatBool(isOn(text))} }}
}

func asText(text string) any { return text }

// fromJSON gives empty for a text that is empty, null or broken. A broken one has been named.
func fromJSON[T any](text string, empty T) T {
	var value *T
	if json.Unmarshal([]byte(text), &value) != nil || value == nil {
		return empty
	}
	return *value
}

var filterSyntax = regexp.MustCompile(`\[[^\[\]]*\]`)

func filtersOf(text string) []string {
	return filterSyntax.FindAllString(strings.ReplaceAll(text, " ", ""), -1)
}

func pairsOf(text string) (pairs []string) {
	for key, value := range fromJSON(text, map[string]string{}) {
		pairs = append(pairs, key+"="+value)
	}
	return pairs
}

func conditionsOf(text string) (expressions []string) {
	for _, condition := range fromJSON(text, []kube.Condition{}) {
		expressions = append(expressions, strings.TrimSpace(condition.Expression))
	}
	return expressions
}

// chartAnnotation is one that Helm merges in from the chart. A null would remove it, but then fail the schema under --reuse-values.
const chartAnnotation = "admissions.enforcer/disabled"

func annotationsValue(text string) any {
	annotations := map[string]string{chartAnnotation: "false"}
	maps.Copy(annotations, fromJSON(text, map[string]string{}))
	return annotations
}

func annotationsMeaning(text string) []string {
	return without(pairsOf(text), []string{chartAnnotation + "=false"})
}

// selectorsOf also takes the older form, a list of one.
func selectorsOf(text string) map[string]kube.LabelSelector {
	if !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	list := fromJSON(text, []map[string]kube.LabelSelector{})
	if len(list) == 0 {
		return nil
	}
	return list[0]
}

func selectorsValue(text string) any {
	selectors := selectorsOf(text)
	value, namespaces := tree{}, selectors["namespaceSelector"]
	// The list is always written, or Helm would keep the chart's.
	value.put(append([]kube.Requirement{}, namespaces.MatchExpressions...), "namespaceSelector", "matchExpressions")
	if len(namespaces.MatchLabels) > 0 {
		value.put(namespaces.MatchLabels, "namespaceSelector", "matchLabels")
	}
	if objects := selectors["objectSelector"]; !objects.IsEmpty() {
		value.put(objects, "objectSelector")
	}
	return value
}

func selectorsMeaning(text string) (terms []string) {
	for name, selector := range selectorsOf(text) {
		for key, value := range selector.MatchLabels {
			terms = append(terms, name+" "+key+" In "+value)
		}
		for _, r := range selector.MatchExpressions {
			start := name + " " + r.Key + " " + r.Operator + " "
			if r.Operator != "NotIn" {
				terms = append(terms, start+strings.Join(sortedSet(r.Values), "|"))
				continue
			}
			for _, value := range r.Values { // One list means what several do.
				terms = append(terms, start+value)
			}
		}
	}
	return terms
}

func (c *check) kyvernoSetting(s setting) string {
	return cmp.Or(strings.TrimSpace(c.kyverno.settings[s.key]), s.absent)
}

func (c *check) carrySettings(values tree) {
	shared := map[string]string{}
	for _, s := range sharedSettings {
		shared[s.key] = c.kyvernoSetting(s)
		values.put(s.value(shared[s.key]), "config", s.key)
	}
	_, problems := settings.Texts(shared)
	for _, problem := range problems {
		c.say(Different, ofSettings, problem.Key, "Stile cannot take Kyverno's value: %v", problem.Err)
	}
	for _, key := range slices.Sorted(maps.Keys(c.kyverno.settings)) {
		switch _, isShared := shared[key]; {
		case isShared, key == "updateRequestThreshold": // Stile makes no UpdateRequests.
		case key == "maxContextSize":
			c.say(Different, ofSettings, key, "it is %s, and Stile has no such setting: a rule has the fixed limits of docs/reliability.md", c.kyverno.settings[key])
		default:
			c.say(Note, ofSettings, key, "neither Kyverno 1.19 nor Stile has this key, and it is not carried over")
		}
	}
}

func (c *check) compareSettings(actual *target) {
	texts, problems := settings.Texts(actual.settings)
	for _, problem := range problems {
		c.say(Different, ofSettings, problem.Key, "it does not work in Stile's ConfigMap: %v", problem.Err)
	}
	// Stile leaves its own namespace out, whether or not a setting says so.
	implied := []string{"[*/*," + c.Release.Namespace + ",*]", "namespaceSelector kubernetes.io/metadata.name NotIn " + c.Release.Namespace}
	for _, s := range sharedSettings {
		theirs, ours := without(sortedSet(s.meaning(c.kyvernoSetting(s))), implied), without(sortedSet(s.meaning(texts[s.key])), implied)
		var parts []string
		if only := without(theirs, ours); len(only) > 0 {
			parts = append(parts, "only Kyverno has "+some(only))
		}
		if only := without(ours, theirs); len(only) > 0 {
			parts = append(parts, "only Stile has "+some(only))
		}
		if parts != nil {
			c.add(Finding{Level: Different, Area: ofSettings, Subject: s.key, Message: strings.Join(parts, "; "), Remedy: "take config." + s.key + " from the Helm values"})
		}
	}
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}
