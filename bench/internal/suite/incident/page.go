package incident

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const beginMarker, endMarker = "<!-- begin incidents -->", "<!-- end incidents -->"

// CheckPage fails unless a page has the markers, so that a run need not find out at its end.
func CheckPage(path string) error {
	_, _, err := around(path)
	return err
}

// WritePage rewrites what lies between a page's markers. If that fails, the page stays whole.
func WritePage(path, block string) error {
	before, after, err := around(path)
	if err != nil {
		return err
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, []byte(before+beginMarker+"\n\n"+block+"\n"+endMarker+after), 0o644); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}

func around(path string) (before, after string, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(content), beginMarker)
	old, after, found := strings.Cut(rest, endMarker)
	// Another block's marker in between would be lost, and the prose around it.
	if !found || strings.Contains(old, "<!--") {
		return "", "", fmt.Errorf("%s needs %q and then %q, with no other comment between them", path, beginMarker, endMarker)
	}
	return before, after, nil
}
