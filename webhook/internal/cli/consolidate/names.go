package consolidate

import (
	"slices"
	"strconv"
	"strings"
)

// commonName returns what the members' names have in common, without their namespaces.
func commonName(members []*member, nameOf func(*member) string, fallback string) string {
	// A policy's name must leave room for that of its ConfigMaps, and a rule's for "autogen-cronjob-".
	const longest = 47
	first := nameOf(members[0])
	if !slices.ContainsFunc(members, func(m *member) bool { return nameOf(m) != first }) {
		return first
	}
	prefix := commonPrefix(members, func(m *member) string { return strings.ReplaceAll(nameOf(m), m.namespace, "") })
	name := strings.Trim(strings.ReplaceAll(prefix[:min(len(prefix), longest)], "--", "-"), "-.")
	if len(name) < len("abc") {
		return fallback
	}
	return strings.ToValidUTF8(name, "")
}

func commonPrefix(members []*member, textOf func(*member) string) string {
	prefix := textOf(members[0])
	for _, m := range members {
		for text := textOf(m); !strings.HasPrefix(text, prefix); {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}

// freeName numbers a name that is taken.
func freeName(name string, taken map[string]bool) string { return numbered(name, "-", taken) }

func numbered(name, separator string, taken map[string]bool) string {
	free := name
	for i := 2; taken[free]; i++ {
		free = name + separator + strconv.Itoa(i)
	}
	return free
}

// identifier makes a JMESPath name of a key, which may have an anchor or be a label's.
func identifier(key string) string {
	if open := strings.IndexByte(key, '('); open >= 0 {
		key = strings.TrimSuffix(key[open+1:], ")")
	}
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, key[strings.LastIndexByte(key, '/')+1:])
	if name == "" || name[0] <= '9' {
		return "value" + name
	}
	return name
}
