package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/base/flight"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

// process is a running verifier. It ends by itself when stile does, since its input is then closed.
type process struct {
	command *exec.Cmd
	client  *protocol.Client
}

func findProgram(path string) (string, error) {
	if path != "" {
		return path, nil
	}
	own, err := os.Executable()
	if err == nil {
		own, err = filepath.EvalSymlinks(own)
	}
	if err == nil {
		path, err = exec.LookPath(filepath.Join(filepath.Dir(own), protocol.Program))
	}
	if err != nil {
		path, err = exec.LookPath(protocol.Program)
	}
	if err != nil {
		return "", errors.New(protocol.Program + " is neither beside stile nor on PATH: it comes in the same archive, and images need it")
	}
	return path, nil
}

func startProcess(ctx context.Context, config Config) (*process, error) {
	path, err := findProgram(config.Program)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, path)
	// A credential helper that it has started may keep its standard error open.
	command.Stderr, command.WaitDelay = logWriter{config.Log}, time.Second
	command.Env = append(os.Environ(), "GOMEMLIMIT="+strconv.FormatInt(cmp.Or(config.MemoryLimit, DefaultMemoryLimit), 10))
	p := &process{command: command}
	if err := p.connect(ctx, config.Settings); err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", path, err)
	}
	return p, nil
}

func (p *process) connect(ctx context.Context, settings protocol.Settings) error {
	questions, err := p.command.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := p.command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := p.command.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, flight.Timeout)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { _ = errors.Join(answers.Close(), questions.Close()) }) // Connect then fails.
	defer keepOpen()
	p.client, err = protocol.Connect(answers, questions, settings)
	if err != nil {
		_ = p.end() // It is killed, which says nothing new.
	}
	return err
}

// wait returns how the process ended.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-p.client.Ended():
	case <-ctx.Done():
	}
	return p.end()
}

func (p *process) end() error {
	_ = p.command.Process.Kill() // It may have ended already.
	return p.command.Wait()
}

// logWriter puts what the verifier and its libraries print into stile's log.
type logWriter struct{ log *slog.Logger }

func (w logWriter) Write(text []byte) (int, error) {
	w.log.Warn(protocol.Program+" printed", "text", clip.Message(string(bytes.TrimSpace(text))))
	return len(text), nil
}
