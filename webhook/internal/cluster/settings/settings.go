// Package settings reads the ConfigMap that configures Stile, which has Kyverno's keys.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Settings do not change.
type Settings struct {
	// Exemptions are the requests that no policy is to see.
	Exemptions *engine.Exemptions
	// Queries are the look-ups that Exemptions can make.
	Queries []engine.Query
	Scope   registration.Scope
	// Options has the registry's settings.
	Options               engine.Options
	GenerateSuccessEvents bool
	// SuccessEventActions, unless it is empty, are the only actions that have success Events.
	SuccessEventActions []string

	filters            []engine.ResourceFilter
	users, exceptUsers engine.Users
}

// defaults are those of Kyverno's chart, less the filters for its own objects:
// Stile's namespace is left out of the registration as a whole.
var defaults = map[string]string{
	"resourceFilters": `[Event,*,*] [*/*,kube-system,*] [*/*,kube-public,*] [*/*,kube-node-lease,*] [Node,*,*] [Node/?*,*,*]
		[APIService,*,*] [APIService/?*,*,*] [TokenReview,*,*] [SubjectAccessReview,*,*] [SelfSubjectAccessReview,*,*]
		[Binding,*,*] [Pod/binding,*,*] [ReplicaSet,*,*] [ReplicaSet/?*,*,*] [EphemeralReport,*,*] [ClusterEphemeralReport,*,*]`,
	"excludeGroups":                 "system:nodes",
	"webhookAnnotations":            `{"admissions.enforcer/disabled": "true"}`,
	"defaultRegistry":               "docker.io",
	"enableDefaultRegistryMutation": "true",
	"generateSuccessEvents":         "false",
}

// keys read each key's text. Empty text is no error.
var keys = map[string]func(s *Settings, text string) error{
	"resourceFilters": func(s *Settings, text string) (err error) {
		s.filters, err = parseFilters(text)
		return err
	},
	"excludeGroups":    func(s *Settings, text string) error { return parseUsers(text, &s.users.Groups, &s.exceptUsers.Groups) },
	"excludeUsernames": func(s *Settings, text string) error { return parseUsers(text, &s.users.Names, &s.exceptUsers.Names) },
	"excludeRoles":     func(s *Settings, text string) error { return parseUsers(text, &s.users.Roles, &s.exceptUsers.Roles) },
	"excludeClusterRoles": func(s *Settings, text string) error {
		return parseUsers(text, &s.users.ClusterRoles, &s.exceptUsers.ClusterRoles)
	},
	"webhooks":           (*Settings).setSelectors,
	"webhookAnnotations": func(s *Settings, text string) error { return decodeMetadata(text, &s.Scope.Annotations, false) },
	"webhookLabels":      func(s *Settings, text string) error { return decodeMetadata(text, &s.Scope.Labels, true) },
	"matchConditions":    func(s *Settings, text string) error { return decode(text, &s.Scope.MatchConditions) },
	"defaultRegistry": func(s *Settings, text string) error {
		s.Options.DefaultRegistry = text
		if strings.ContainsAny(text, " \t\n/@") {
			return errors.New("it must be a host name")
		}
		return nil
	},
	"enableDefaultRegistryMutation": func(s *Settings, text string) error {
		enabled, err := parseBool(text, true)
		s.Options.KeepRegistryEmpty = !enabled
		return err
	},
	"generateSuccessEvents": func(s *Settings, text string) (err error) {
		s.GenerateSuccessEvents, err = parseBool(text, false)
		return err
	},
	"successEventActions": func(s *Settings, text string) error { //nolint:unparam // It has the type of the others.
		for action := range strings.SplitSeq(text, ",") {
			action = strings.TrimSpace(action)
			if action != "" {
				s.SuccessEventActions = append(s.SuccessEventActions, action)
			}
		}
		return nil
	},
}

// Problem is a key that does not do what it says.
type Problem struct {
	Key string
	Err error
}

var errUnknownKey = errors.New("Stile has no such setting") //nolint:staticcheck // It starts with a name.

// parse gives a key that is missing its default, and one that is broken its
// text in lastGood. It returns the texts that it used.
func parse(data, lastGood map[string]string) (s *Settings, used map[string]string, problems []Problem) {
	s, used = new(Settings), maps.Clone(defaults)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text, err := strings.TrimSpace(data[key]), errUnknownKey
		if keys[key] != nil {
			err = check(key, text)
		}
		if err != nil {
			problems = append(problems, Problem{key, err})
			text = lastGood[key]
		}
		if keys[key] != nil {
			used[key] = text
		}
	}
	for key, text := range used {
		_ = keys[key](s, text) // Each has been checked.
	}
	_ = s.compile() // Likewise.
	return s, used, problems
}

func check(key, text string) error {
	alone := new(Settings)
	if err := keys[key](alone, text); err != nil {
		return err
	}
	return alone.compile()
}

func parseBool(text string, fallback bool) (bool, error) {
	if text == "" {
		return fallback, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("it must be true or false")
	}
	return value, nil
}

func decode(text string, into any) error {
	if text == "" {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// decodeMetadata refuses what would make the API server refuse the whole registration.
func decodeMetadata(text string, into *map[string]string, areLabels bool) error {
	const most = 64 << 10
	if len(text) > most {
		return fmt.Errorf("it is over %d KiB", most>>10)
	}
	if err := decode(text, into); err != nil {
		return err
	}
	asLabels := maps.Clone(*into)
	for key := range asLabels {
		if !areLabels {
			asLabels[key] = ""
		}
	}
	return kube.LabelSelector{MatchLabels: asLabels}.Check()
}

// setSelectors also takes the older form, a list of one.
func (s *Settings) setSelectors(text string) error {
	if !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	var list []struct{ NamespaceSelector, ObjectSelector kube.LabelSelector }
	if err := decode(text, &list); err != nil || len(list) == 0 {
		return err
	}
	if len(list) > 1 {
		return errors.New("it takes one pair of selectors")
	}
	s.Scope.NamespaceSelector, s.Scope.ObjectSelector = list[0].NamespaceSelector, list[0].ObjectSelector
	return errors.Join(s.Scope.NamespaceSelector.Check(), s.Scope.ObjectSelector.Check())
}
