package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// word keeps a name from a flag or from the cluster one word for a shell.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func option(name, value, usual string) string {
	if value == usual {
		return ""
	}
	return " " + name + " " + word(value)
}

// nextCommands are those of docs/migration.md. A line that starts with # says what to do between them.
func (c *check) nextCommands() (next []string) {
	file := word(cmp.Or(c.ValuesFile, "stile-values.yaml"))
	helm := option("--kubeconfig", c.Kubeconfig, "") + option("--kube-context", c.Context, "")
	release := word(c.Release.Name) + " webhook/chart/stile --namespace " + word(c.Release.Namespace) + helm
	again := "stile migrate check" + option("--kubeconfig", c.Kubeconfig, "") + option("--context", c.Context, "") +
		option("--namespace", c.Release.Namespace, "stile-system") + option("--name", c.Release.Name, "stile") + option("--kyverno-namespace", c.KyvernoNamespace, "")
	if c.kyvernoStays() {
		again += " --policy-groups " + c.Input.Groups[0]
	}
	if c.Registry != nil {
		again += " --registry"
	}
	save := func() {
		if c.ValuesFile == "" {
			next = append(next, "# Save the Helm values as "+file+", or pass --write-values.")
		}
	}
	switch {
	case !c.Go:
		next = append(next, "# Mend what is different or unchecked.")
		if c.Target == installed && slices.ContainsFunc(c.Findings, func(f Finding) bool { return strings.HasSuffix(f.Remedy, "from the Helm values") }) {
			save()
			next = append(next, "helm upgrade "+release+" --reuse-values --values "+file+" --wait")
		}
		if c.Target == planned {
			again += " --values FILE"
		}
		return append(next, again)
	case c.Target != installed:
		if c.Target == planned {
			file = "FILE"
			next = append(next, "# FILE is what you passed as --values.")
		} else {
			save()
		}
		return append(next, "helm upgrade --install "+release+" --create-namespace --values "+file+` --set image="$STILE_IMAGE" --set shadow=true --wait`, again)
	}
	enforce := "helm upgrade " + release + " --reuse-values --set shadow=false --wait"
	if c.kyvernoStays() {
		return []string{"# Read docs/side-by-side.md: Kyverno 1.19 goes on running the policies of " + c.Input.Groups[0] + " too.", enforce}
	}
	kyverno, namespace := word(cmp.Or(c.kyverno.release, "kyverno")), " --namespace "+word(c.kyverno.namespace)+helm
	return []string{
		"helm upgrade " + kyverno + ` "$KYVERNO_CHART" --version "$KYVERNO_VERSION"` + namespace + ` --reuse-values --set 'crds.annotations.helm\.sh/resource-policy=keep'`,
		"helm get values " + kyverno + namespace + " --output yaml >kyverno-values.yaml",
		enforce,
		"# Remove Kyverno only as docs/migration.md says: its chart can take every policy with it.",
	}
}
