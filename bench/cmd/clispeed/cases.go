package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// cases returns the folders of the cases that both programs pass. The
// regressions are left out, because they were written where Kyverno is wrong.
func (c *comparison) cases(ctx context.Context) ([]string, error) {
	// The run fails, since some cases are meant to; its rows say which.
	output, runErr := exec.CommandContext(ctx, c.stile, "test", "--output-format", "json",
		filepath.Join(c.corpus, "library"), filepath.Join(c.corpus, "cli")).Output()
	var rows []struct{ File, Result string }
	if err := json.Unmarshal(output, &rows); err != nil {
		return nil, fmt.Errorf("%s found no cases in %s: %w", c.stile, c.corpus, errors.Join(runErr, err))
	}
	verdicts, err := os.ReadFile(filepath.Join(c.corpus, "kyverno-1.17.1.tsv"))
	if err != nil {
		return nil, err
	}
	passing, failing := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(string(verdicts)) {
		if name, _, fails := strings.Cut(line, "\tfails\t"); fails {
			failing[filepath.Join(c.corpus, name)] = true
		}
	}
	for _, row := range rows {
		if folder := filepath.Dir(row.File); row.Result == "Pass" {
			passing[folder] = true
		} else {
			failing[folder] = true
		}
	}
	folders := slices.DeleteFunc(slices.Sorted(maps.Keys(passing)), func(folder string) bool {
		return failing[folder] || holdsAnother(folder, passing) || holdsAnother(folder, failing)
	})
	if len(folders) == 0 {
		return nil, fmt.Errorf("no case in %s passes", c.corpus)
	}
	return folders, nil
}

// holdsAnother reports whether a run on folder would run one of others too.
func holdsAnother(folder string, others map[string]bool) bool {
	for other := range others {
		if strings.HasPrefix(other, folder+string(filepath.Separator)) {
			return true
		}
	}
	return false
}
