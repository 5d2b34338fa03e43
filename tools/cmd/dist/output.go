package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/tools/internal/archive"
)

const checksumsFile = "checksums.txt"

// output holds a release until all of it is built, so that a failed build leaves the last release whole.
type output struct {
	time  time.Time
	files map[string][]byte
}

func (o *output) pack(name string, format func([]archive.File, time.Time) ([]byte, error), files []archive.File) error {
	content, err := format(files, o.time)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	o.files[name] = content
	return nil
}

// replace writes the files and their checksums to dir, in place of the last release's.
func (o *output) replace(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := removeLastRelease(dir); err != nil {
		return err
	}
	var checksums []byte
	for _, name := range slices.Sorted(maps.Keys(o.files)) {
		if err := os.WriteFile(filepath.Join(dir, name), o.files[name], 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(o.files[name]), name)
		fmt.Println("wrote", filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, checksumsFile), checksums, 0o644)
}

// removeLastRelease goes by its checksums, because the folder has other things too, such as the playground.
func removeLastRelease(dir string) error {
	checksums, err := os.ReadFile(filepath.Join(dir, checksumsFile))
	if err != nil {
		return ignoreAbsence(err)
	}
	for line := range strings.Lines(string(checksums)) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if !strings.HasPrefix(name, "stile") || name != filepath.Base(name) {
			continue
		}
		if err := ignoreAbsence(os.Remove(filepath.Join(dir, name))); err != nil {
			return err
		}
	}
	return nil
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
