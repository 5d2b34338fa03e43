package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/bench/internal/drive/server"
)

// Plane is a running etcd and API server, with Stile's CRDs and manifests.
type Plane struct {
	*Client
	// APIServerPID is the API server's process.
	APIServerPID int

	dir, stile string
	script     *exec.Cmd
	stdin      io.Closer
}

// WithPlane runs use on a fresh control plane, where Stile is installed and not yet running.
func (s *Suite) WithPlane(ctx context.Context, use func(*Plane) error) (err error) {
	dir, err := os.MkdirTemp(s.Scratch, "plane-")
	if err != nil {
		return err
	}
	scripts := filepath.Join(s.Sources.Root, "tools", "scripts")
	p := &Plane{dir: dir, stile: s.Stile, script: exec.Command(filepath.Join(scripts, "control-plane"), dir)}
	p.script.Stderr, p.script.Env = os.Stderr, append(os.Environ(), s.environment...)
	if p.stdin, err = p.script.StdinPipe(); err != nil {
		return err
	}
	stdout, err := p.script.StdoutPipe()
	if err != nil {
		return err
	}
	if err := p.script.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.stdin.Close(), p.script.Wait(), os.RemoveAll(dir)) }()

	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the control plane did not start: %w", err)
	}
	if err := p.connect(strings.TrimSpace(url)); err != nil {
		return err
	}
	defer p.transport.CloseIdleConnections()
	if output, err := exec.CommandContext(ctx, filepath.Join(scripts, "install"), dir, s.Stile).CombinedOutput(); err != nil {
		return fmt.Errorf("tools/scripts/install: %w:\n%s", err, output)
	}
	if s.environment == nil { // Otherwise the controller manager does.
		if err := p.AggregateRoles(ctx); err != nil {
			return err
		}
	}
	return use(p)
}

// WithStile is [Suite.WithPlane] with Stile running, with these flags added. An
// error carries the end of Stile's log.
func (s *Suite) WithStile(ctx context.Context, flags []string, use func(*Plane, *Stile) error) error {
	return s.WithPlane(ctx, func(p *Plane) error {
		stile, err := p.newStile(flags)
		if err != nil {
			return err
		}
		defer stile.kill()
		if err = stile.start(ctx); err == nil {
			err = use(p, stile)
		}
		if err != nil {
			return fmt.Errorf("%w\nStile's log ends:\n%s", err, stile.logTail())
		}
		return nil
	})
}

// command runs a command of stile, such as disarm, as the administrator.
func (p *Plane) command(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		output, err := exec.CommandContext(ctx, p.stile, name, "--kubeconfig", filepath.Join(p.dir, "kubeconfig")).CombinedOutput()
		if err != nil {
			return fmt.Errorf("stile %s: %w:\n%s", name, err, output)
		}
		return nil
	}
}

func (p *Plane) connect(url string) error {
	token, tokenErr := os.ReadFile(filepath.Join(p.dir, "token"))
	trust, caErr := server.Trust(filepath.Join(p.dir, "certs", "apiserver.crt"))
	pid, pidErr := os.ReadFile(filepath.Join(p.dir, "apiserver.pid"))
	err := errors.Join(tokenErr, caErr, pidErr)
	if err != nil {
		return err
	}
	if p.APIServerPID, err = strconv.Atoi(strings.TrimSpace(string(pid))); err != nil {
		return err
	}
	p.Client = &Client{url, string(token), &http.Transport{TLSClientConfig: trust, MaxIdleConnsPerHost: 16, DisableCompression: true}}
	return nil
}
