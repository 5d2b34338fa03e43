package settings

// Of returns the settings of a replica that starts with this data in its ConfigMap, and the keys that it would not apply.
func Of(data map[string]string) (*Settings, []Problem) {
	s, _, problems := parse(data, defaults)
	return s, problems
}

// Texts returns the text of each key that a replica which starts on this ConfigMap would use.
func Texts(data map[string]string) (map[string]string, []Problem) {
	_, used, problems := parse(data, defaults)
	return used, problems
}
