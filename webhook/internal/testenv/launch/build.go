package launch

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build compiles the stile program into dir, and returns its path.
func Build(dir string) (string, error) {
	binary := filepath.Join(dir, "stile")
	if output, err := exec.Command("go", "build", "-o", binary, "github.com/stile-policy/stile/webhook/cmd/stile").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return binary, nil
}
