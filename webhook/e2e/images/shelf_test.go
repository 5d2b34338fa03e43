//go:build e2e && linux

package images

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

// programs names the folder with stile and stile-verifier, which a test's offline run inherits.
const programs = "STILE_TEST_PROGRAMS"

func TestMain(m *testing.M) {
	if os.Getenv(programs) == "" {
		dir, err := os.MkdirTemp("", "stile-e2e-")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		for _, build := range []func(string) (string, error){launch.Build, launch.BuildVerifier} {
			if _, err := build(dir); err != nil {
				panic(err)
			}
		}
		if err := os.Setenv(programs, dir); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func stileProgram() string { return filepath.Join(os.Getenv(programs), "stile") }

// offlineCommand runs a program that finds no credentials or settings of the user's.
func offlineCommand(t *testing.T, program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Env = []string{"HOME=" + t.TempDir(), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	return command
}

// keyring has two of cosign's key pairs. The public keys are quoted for YAML.
type keyring struct{ folder, ours, theirs string }

func newKeyring(t *testing.T) keyring {
	c := cosignTrial{T: t, folder: t.TempDir()}
	generate := func(prefix string) string {
		require.NoError(t, c.run("generate-key-pair", "--output-key-prefix="+prefix))
		return strconv.Quote(c.attestor(prefix + ".pub").Key)
	}
	c.write("clean.json", `{"critical": 0, "scanner": {"name": "a"}}`)
	c.write("flawed.json", `{"critical": 2, "scanner": {"name": "a"}}`)
	return keyring{c.folder, generate("ours"), generate("theirs")}
}

// shelf is a repository that cosign signs in one layout. It has the tags signed, foreign, unsigned, clean and flawed.
// The last two have a scan and no signature.
type shelf struct {
	cosignTrial
	repository string
	digests    map[string]name.Digest
}

func (k keyring) stock(t *testing.T, registry *testregistry.Registry, isBundle bool) shelf {
	s := shelf{cosignTrial{t, k.folder, registry, isBundle}, "legacy", map[string]name.Digest{}}
	if isBundle {
		s.repository = "bundle"
	}
	s.push("unsigned")
	s.sign("sign", s.push("signed"), "-a", "stage=prod")
	s.sign("sign", s.push("foreign"), "--key=theirs.key")
	s.attest(s.push("clean"), "clean")
	s.attest(s.push("flawed"), "flawed")
	return s
}

func (s shelf) push(tag string) name.Digest {
	s.digests[tag] = s.registry.PushImage(s.repository + ":" + tag)
	return s.digests[tag]
}

func (s shelf) attest(image name.Digest, scan string) {
	s.sign("attest", image, "--predicate="+scan+".json", "--type="+cosignScanType)
}

func (s shelf) image(tag string) string { return s.registry.Host + "/" + s.repository + ":" + tag }

func (s shelf) pinned(tag string) string { return s.image(tag) + "@" + s.digests[tag].DigestStr() }

const (
	noLogs    = `rekor: {ignoreTlog: true, url: "https://rekor.test"}, ctlog: {ignoreSCT: true}`
	noLogsCEL = `ctlog: {insecureIgnoreTlog: true, insecureIgnoreSCT: true, url: "https://rekor.test"}`
	allSigned = `(images.containers + images.ephemeralContainers).all(i, verifyImageSignatures(i, [attestors.a]) > 0)`
	allClean  = `images.containers.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.a]) > 0 && extractPayload(i, attestations.scan).predicate.critical == 0.0)`
	isClean   = `conditions: [{all: [{key: "{{ critical }}", operator: Equals, value: 0}]}]`
)

func keyEntry(key string) string { return `{keys: {publicKeys: ` + key + `, ` + noLogs + `}}` }

func attestors(entries ...string) string {
	return `attestors: [{entries: [` + strings.Join(entries, ", ") + `]}]`
}

func verifying(fields string) string {
	return `verifyImages: [{imageReferences: ["127.0.0.1:*"], ` + fields + `}]`
}

func scanned(fields string) string {
	return `attestations: [{name: scan, type: "` + cosignScanType + `", ` + fields + `}]`
}

func keyAttestor(name, key string) string {
	return `{name: ` + name + `, cosign: {key: {data: ` + key + `}, ` + noLogsCEL + `}}`
}

// classicPolicy has one rule, for the Pods whose label "policy" is its name.
func classicPolicy(name, spec, rule string) string {
	return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {validationFailureAction: Enforce, %s
		rules: [{name: r, match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {policy: %[1]s}}}}]}, %[3]s}]}}`, name, spec, rule)
}

// celPolicy is for the same Pods. Each field of spec has a comma after it.
func celPolicy(kind, name, spec, expression string) string {
	return fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: %s}, spec: {validationActions: [Deny], %s
		matchConstraints: {objectSelector: {matchLabels: {policy: %[2]s}},
		resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]},
		validations: [{expression: %[4]q, message: not as required}]}}`, kind, name, spec, expression)
}

func imagePolicy(name, spec, attestors, expression string) string {
	if !strings.Contains(spec, "matchImageReferences") {
		spec += ` matchImageReferences: [{glob: "127.0.0.1:*"}],`
	}
	return celPolicy("ImageValidatingPolicy", name, spec+` attestors: [`+attestors+`],
		attestations: [{name: scan, intoto: {type: "`+cosignScanType+`"}}],`, expression)
}

func pod(policy, name, spec string, images ...string) string {
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: %q}", i, image))
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: %s, labels: {policy: %s}}, spec: {%s containers: [%s]}}`,
		name, policy, spec, strings.Join(containers, ", "))
}

func withoutTabs(text string) []byte { return []byte(strings.ReplaceAll(text, "\t", " ")) }
