package settings

// Of returns the settings of a replica that starts with this data in its ConfigMap, and the keys that it would not apply.
func Of(data map[string]string) (*Settings, []Problem) {
	s, _, problems := parse(data, defaults)
	return s, problems
}
