package settings

// Texts returns the text of each key that a replica which starts on this ConfigMap would use.
func Texts(data map[string]string) (map[string]string, []Problem) {
	_, used, problems := parse(data, defaults)
	return used, problems
}
