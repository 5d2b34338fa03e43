package commands

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/input/gitrepo"
)

// gitInputs are the repositories that a command's URLs name.
type gitInputs struct {
	cloner    gitrepo.Cloner
	snapshots []*gitrepo.Snapshot
}

func (g *gitInputs) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&g.cloner.Branch, "git-branch", "b", "", "the `branch` or tag of every Git URL, whose path then names a folder")
	flags.StringVar(&g.cloner.Credentials.Username, "username", "", "the user's `name` on the Git server")
	flags.StringVar(&g.cloner.Credentials.Password, "password", "", "the `password` or token for the Git server")
	for _, name := range []string{"git-branch", "username", "password"} {
		complete(command, name, cobra.NoFileCompletions)
	}
}

// clone replaces each URL in the lists by its path in a snapshot.
func (g *gitInputs) clone(command *cobra.Command, lists ...[]string) error {
	if !slices.ContainsFunc(slices.Concat(lists...), files.IsURL) {
		warnUnused(command, "no path is a Git URL", "git-branch", "username", "password")
		return nil
	}
	defer printer.StartProgress(command.ErrOrStderr(), "Cloning", 0).Stop()
	for _, paths := range lists {
		if err := g.cloneEach(command.Context(), paths); err != nil {
			return err
		}
	}
	return nil
}

func (g *gitInputs) cloneEach(ctx context.Context, paths []string) error {
	for i, url := range paths {
		if !files.IsURL(url) {
			continue
		}
		snapshot, path, err := g.cloner.Open(ctx, url)
		if err != nil {
			return err
		}
		paths[i] = path
		if !slices.Contains(g.snapshots, snapshot) {
			g.snapshots = append(g.snapshots, snapshot)
		}
	}
	return nil
}

// holderOf is nil for a path on the disk.
func (g *gitInputs) holderOf(path string) *gitrepo.Snapshot {
	for _, snapshot := range g.snapshots {
		if snapshot.Holds(path) {
			return snapshot
		}
	}
	return nil
}

// byHolder groups paths by their snapshots. Those on the disk are under nil.
func (g *gitInputs) byHolder(paths []string) map[*gitrepo.Snapshot][]string {
	groups := map[*gitrepo.Snapshot][]string{}
	for _, path := range paths {
		holder := g.holderOf(path)
		groups[holder] = append(groups[holder], path)
	}
	return groups
}

// diskAndGit is the [offline.Source] of paths that the user gave. A path that a
// repository's own file gives must go to its snapshot alone, never to the disk.
type diskAndGit struct {
	disk offline.Disk
	git  *gitInputs
}

func (s diskAndGit) Find(paths []string) ([]string, error) {
	groups := s.git.byHolder(paths)
	found, err := s.disk.Find(groups[nil])
	for _, snapshot := range s.git.snapshots {
		more, moreErr := snapshot.Find(groups[snapshot])
		found, err = append(found, more...), errors.Join(err, moreErr)
	}
	return found, err
}

func (s diskAndGit) Read(path string) ([]byte, error) {
	if snapshot := s.git.holderOf(path); snapshot != nil {
		return snapshot.Read(path)
	}
	return s.disk.Read(path)
}

// Open is Read for a file of any size. A repository is in memory as it is.
func (s diskAndGit) Open(path string) (io.ReadCloser, error) {
	snapshot := s.git.holderOf(path)
	if snapshot == nil {
		return s.disk.Open(path)
	}
	content, err := snapshot.Read(path)
	return io.NopCloser(bytes.NewReader(content)), err
}
