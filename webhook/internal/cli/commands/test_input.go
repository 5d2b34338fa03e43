package commands

import (
	"errors"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// testGroup is manifests, and the only source that their paths can lead to.
type testGroup struct {
	source    offline.Source
	manifests []string
}

// findTests returns the manifests on the disk, then those of each repository, and how many there are in all.
func (o *testOptions) findTests(paths []string) (groups []testGroup, total int, err error) {
	byHolder := o.git.byHolder(paths)
	local, err := files.FindNamed(byHolder[nil], o.fileName)
	groups, total = []testGroup{{offline.Disk{}, local}}, len(local)
	for _, snapshot := range o.git.snapshots {
		manifests, searchErr := snapshot.Search(byHolder[snapshot], files.Named(o.fileName))
		groups = append(groups, testGroup{snapshot, manifests})
		total += len(manifests)
		err = errors.Join(err, searchErr)
	}
	return groups, total, err
}
