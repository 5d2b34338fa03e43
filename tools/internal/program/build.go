// Package program compiles the programs of a release.
package program

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/tools/internal/archive"
)

// Builder runs the go command in the working directory.
type Builder struct {
	// Go is the go command.
	Go string
	// LinkerFlags are added to those that strip the symbols.
	LinkerFlags string
	// TrimPath keeps this machine's paths out of the programs, which makes them reproducible.
	TrimPath bool
	// Overlay is compiled in place of the files of those names, which stay as they are.
	Overlay []archive.File
}

// Build returns the static executable of a main package.
func (b Builder) Build(ctx context.Context, mainPackage string, platform Platform) (archive.File, error) {
	scratch, err := os.MkdirTemp("", "stile-build-")
	if err != nil {
		return archive.File{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	overlay, err := b.writeOverlay(scratch)
	if err != nil {
		return archive.File{}, err
	}

	name, tags := path.Base(mainPackage), ""
	if platform.IsWindows() {
		name, tags = name+".exe", "timetzdata" // Windows has no time zones that Go can read.
	}
	output := filepath.Join(scratch, name)
	if _, err := b.run(ctx, platform, "build", "-o", output, "-overlay", overlay, "-tags="+tags, "-buildvcs=false",
		"-trimpath="+strconv.FormatBool(b.TrimPath), "-ldflags=-s -w "+b.LinkerFlags, mainPackage); err != nil {
		return archive.File{}, err
	}
	content, err := os.ReadFile(output)
	return archive.File{Name: name, Content: content, Executable: true}, err
}

// GoRoot is where the toolchain is.
func (b Builder) GoRoot(ctx context.Context) (string, error) {
	return b.run(ctx, Platform{}, "env", "GOROOT")
}

// writeOverlay returns the path of a file for `go build -overlay`.
func (b Builder) writeOverlay(dir string) (string, error) {
	replacements := map[string]string{}
	for i, file := range b.Overlay {
		replacements[file.Name] = filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(replacements[file.Name], file.Content, 0o600); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(map[string]any{"Replace": replacements})
	if err != nil {
		return "", err
	}
	name := filepath.Join(dir, "overlay.json")
	return name, os.WriteFile(name, text, 0o600)
}

func (b Builder) run(ctx context.Context, platform Platform, args ...string) (string, error) {
	command := exec.CommandContext(ctx, b.Go, args...)
	// The baseline instruction sets, whatever this machine's settings are.
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s %s: %w", args[0], args[len(args)-1], err)
	}
	return strings.TrimSpace(string(output)), nil
}
