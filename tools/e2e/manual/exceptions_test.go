//go:build e2e

package manual

import "regexp"

// notRun lists the commands that cannot run here. Their subcommands, flags and targets are still checked.
var notRun = []struct {
	command *regexp.Regexp
	reason  string
}{
	{regexp.MustCompile(`\bkubectl\b| --cluster\b| --kubeconfig\b`), "it needs a cluster"},
	{regexp.MustCompile(`^stile top\b`), "it needs a cluster"},
	{regexp.MustCompile(`^helm template \./chart `), "it needs a chart of the reader's"},
	{regexp.MustCompile(`^make (test|docs-test)$`), ".ci/run runs it"},
	{regexp.MustCompile(`^make (run|dist|playground|-C playground wasm wasm-cel)$`), "make dist-test runs it, in a clone"},
	{regexp.MustCompile(`^make (bench|soak|incidents|fuzz|race)|bench/cmd/`), "it is a long measurement"},
	{regexp.MustCompile(`^go test -C fuzz/differential `), "it needs the corpus and the kyverno command"},
	{regexp.MustCompile(`^skopeo copy .*docker://`), "it needs a registry"},
}

// testedElsewhere has the packages that run the blocks marked <!-- tested: NAME -->.
var testedElsewhere = []string{"webhook/e2e/packaging", "tools/e2e/distribution"}

// standIns make the files that a page names but testdata/examples lacks.
var standIns = map[string]string{
	"serve.md":        `cp tenants/shop.yaml extra.yaml`,
	"consolidate.md":  `cp -R policies others; cp tenants/* policies; cp pods/denied.yaml audit.log`,
	"replay.md":       `mkdir main; cp -R tenants main/policies; gzip <pods/denied.yaml >audit.log.gz`,
	"decision-log.md": `mkdir bin; ln -s "$(command -v stile-playground)" bin`,
	"playground.md":   `mkdir bin; ln -s "$(command -v stile-playground)" bin`,
	"README.md":       `mkdir bin; ln -s "$(command -v stile-playground)" bin`,
}

type outcome struct {
	command *regexp.Regexp
	status  int
	prints  string
}

// outcomes says what a command must do, by the first that matches. Any other must exit with 0.
var outcomes = []outcome{
	{regexp.MustCompile(`^stile apply .*denied\.yaml`), 1, "A container must not be privileged."},
	{regexp.MustCompile(`^stile apply .*mutated\.yaml`), 0, "team: shop"},
	{regexp.MustCompile(`^stile scan .*--resource pods`), 1, "no-privileged-containers"},
	{regexp.MustCompile(`^stile replay .*--after policies`), 1, "no-privileged-containers"},
	{regexp.MustCompile(`^stile consolidate `), 0, "own-images"},
	{regexp.MustCompile(`^stile jp query `), 0, "registry.example.com/shop/web:1.0.0"},
	{regexp.MustCompile(`^curl .*/validate `), 0, `"allowed":false`},
}
