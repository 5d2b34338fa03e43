package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Build compiles the stile program into dir, and returns its path. If
// GOCOVERDIR is set, the program writes its coverage there as it exits.
func Build(dir string) (string, error) { return build(dir, "stile") }

// BuildVerifier compiles stile-verifier into dir, where a stile from [Build] finds it. That is slow, so it is only for tests of images.
func BuildVerifier(dir string) (string, error) { return build(dir, "stile-verifier") }

func build(dir, program string) (string, error) {
	binary := filepath.Join(dir, program)
	cover := fmt.Sprintf("-cover=%t", os.Getenv("GOCOVERDIR") != "")
	output, err := exec.Command("go", "build", cover, "-o", binary, "github.com/stile-policy/stile/webhook/cmd/"+program).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return binary, nil
}
