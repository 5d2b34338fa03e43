// Package controlplane runs a real etcd and kube-apiserver for tests, through
// the script tools/scripts/control-plane.
package controlplane

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ControlPlane is a running API server, and an administrator's way into it.
type ControlPlane struct {
	URL   string
	Token string
	CA    []byte

	script *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

// Start returns once the API server is ready. root is the repository's root,
// and dir is where the data and the logs go. env holds the script's variables, as NAME=VALUE.
func Start(root, dir string, env ...string) (*ControlPlane, error) {
	script := exec.Command(filepath.Join(root, "tools", "scripts", "control-plane"), dir)
	script.Env = append(os.Environ(), env...)
	script.Stderr = os.Stderr
	stdin, err := script.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := script.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := script.Start(); err != nil {
		return nil, err
	}
	c := &ControlPlane{script: script, stdin: stdin, stdout: bufio.NewReader(stdout)}

	url, err := c.stdout.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the control plane did not start: %w", c.Stop())
	}
	token, tokenErr := os.ReadFile(filepath.Join(dir, "token"))
	ca, caErr := os.ReadFile(filepath.Join(dir, "certs", "apiserver.crt"))
	if err := errors.Join(tokenErr, caErr); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	c.URL, c.Token, c.CA = strings.TrimSpace(url), string(token), ca
	return c, nil
}

// Restart kills the API server, and returns once a new one is ready on the same data.
func (c *ControlPlane) Restart() error { return c.order("restart") }

// Freeze stops the API server's process. Its connections stay open, and get no answer.
func (c *ControlPlane) Freeze() error { return c.order("freeze") }

// Thaw lets a frozen API server go on.
func (c *ControlPlane) Thaw() error { return c.order("thaw") }

// Compact drops etcd's history. A watch notices only if the API server has --watch-cache=false.
func (c *ControlPlane) Compact() error { return c.order("compact") }

func (c *ControlPlane) order(word string) error {
	if _, err := fmt.Fprintln(c.stdin, word); err != nil {
		return err
	}
	_, err := c.stdout.ReadString('\n')
	return err
}

// Stop ends the control plane, and waits until it is gone.
func (c *ControlPlane) Stop() error { return errors.Join(c.stdin.Close(), c.script.Wait()) }
