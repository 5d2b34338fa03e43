// Stile is a Kubernetes admission policy engine that runs Kyverno policies.
package main

import (
	"context"
	"os"

	"github.com/stile-policy/stile/webhook/internal/cli/commands"
)

func main() {
	os.Exit(commands.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
