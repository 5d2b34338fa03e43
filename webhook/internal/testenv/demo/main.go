// Demo is what `make run` runs. It serves the example policies, sends each
// example Pod as an API server would, and leaves the server running.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: demo STILE EXAMPLES HOST:PORT")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(stile, examples, listen string) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	policies, dir := filepath.Join(examples, "policies"), filepath.Dir(stile)
	server, err := launch.Serve(stile, dir, os.Stderr, "--policies", policies, "--listen", listen)
	if err != nil {
		return fmt.Errorf("%w\nIf %s is taken, try: make run LISTEN=127.0.0.1:0", err, listen)
	}
	if err := showAll(server, filepath.Join(examples, "pods")); err != nil {
		return errors.Join(err, server.Stop())
	}
	fmt.Printf("\nStile is serving at %s, and its CA is in %s.\nIt reloads %s when you edit it. Ctrl-C stops it.\n",
		server.URL, filepath.Join(dir, "ca.pem"), policies)

	context.AfterFunc(interrupted, func() { _ = server.Stop() }) // Wait has the same error
	return server.Wait()
}

func showAll(server *launch.Server, dir string) error {
	names, err := files.Find([]string{dir})
	if err != nil {
		return err
	}
	for _, name := range names {
		content, err := files.Read(name, nil)
		if err != nil {
			return err
		}
		pods, diagnostics := engine.ParseFile(name, content)
		if err := diagnostics.Err(); err != nil {
			return err
		}
		for _, pod := range pods {
			decision, err := decide(server, pod)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Printf("\nPod %s/%s (%s): %s\n", pod.Namespace(), pod.Name(), name, strings.ReplaceAll(decision, "\n", "\n    "))
		}
	}
	return nil
}

// decide sends the Pod as it is written to both paths: no example policy validates what another mutates.
func decide(server *launch.Server, pod engine.Document) (string, error) {
	review := reviews.CreatePod("demo", pod.Namespace(), pod.Name(), pod.JSON())
	decision := "allowed"
	for _, path := range []string{"/mutate", "/validate"} {
		response, err := reviews.Post(server.Client, server.URL+path, review)
		switch {
		case err != nil:
			return "", err
		case !response.Allowed:
			return "denied\n" + strings.TrimSpace(response.Status.Message), nil
		case response.Patch != nil:
			decision = "mutated\n" + string(response.Patch)
		}
	}
	return decision, nil
}
