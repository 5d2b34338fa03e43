// Package gitrepo reads the files of a Git repository over HTTP or HTTPS. It
// fetches one commit into memory, and writes nothing to the disk.
package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"time"
)

// The limits of one clone.
const (
	maxDownloadBytes = 256 << 20
	maxUnpackedBytes = 1 << 30
	maxDuration      = 5 * time.Minute
)

// Cloner opens URLs, and clones each branch once.
type Cloner struct {
	// Branch, if set, is that of every URL, whose path then names only a folder or a file.
	Branch string
	// Credentials win over those in a URL. They go to only one host.
	Credentials Credentials

	credentialsHost string
	snapshots       map[string]*Snapshot
	// Tests lower the limits.
	downloadBytes, unpackedBytes allowance
	duration                     time.Duration
}

// Open takes "https://HOST/OWNER/REPOSITORY/BRANCH/PATH", and returns the path in a snapshot that it
// stands for. PATH is optional, and so is BRANCH, which is then main. No error holds credentials.
func (c *Cloner) Open(ctx context.Context, text string) (*Snapshot, string, error) {
	at, err := parseAddress(text)
	if err != nil {
		return nil, "", err
	}
	if c.Credentials != (Credentials{}) {
		c.credentialsHost = cmp.Or(c.credentialsHost, at.host)
		if at.host != c.credentialsHost {
			return nil, "", fmt.Errorf("%s: --username and --password are for %s; with several hosts, put them in the URLs", at, c.credentialsHost)
		}
		at.credentials = c.Credentials
	}
	duration := cmp.Or(c.duration, maxDuration)
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	snapshot, inner, err := c.clone(ctx, at)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it took longer than %s", duration)
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot clone %s: %w", at, err)
	}
	return snapshot, path.Join(snapshot.root, inner), nil
}

func (c *Cloner) clone(ctx context.Context, at address) (*Snapshot, string, error) {
	server, err := connect(ctx, at, cmp.Or(c.downloadBytes, maxDownloadBytes))
	if err != nil {
		return nil, "", err
	}
	revision, inner, err := server.choose(c.Branch, at.rest)
	if err != nil {
		return nil, "", err
	}
	root := at.host + "/" + at.repository + "@" + url.PathEscape(revision.name)
	if known := c.snapshots[root]; known != nil {
		return known, inner, nil
	}
	pack, err := server.download(ctx, revision.tip)
	if err != nil {
		return nil, "", err
	}
	left := cmp.Or(c.unpackedBytes, maxUnpackedBytes)
	objects, err := unpack(pack, &left)
	if err != nil {
		return nil, "", err
	}
	entries, err := readTree(objects, revision.commit, &left)
	if err != nil {
		return nil, "", err
	}
	if c.snapshots == nil {
		c.snapshots = map[string]*Snapshot{}
	}
	c.snapshots[root] = &Snapshot{root, objects, entries}
	return c.snapshots[root], inner, nil
}
