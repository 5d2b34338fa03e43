package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// base is the commit to compare with.
type base struct {
	// commit is "" if there is none.
	commit string
	// why says how it was chosen, or why there is none.
	why string
}

func (g *Gate) git(ctx context.Context, args ...string) (string, error) {
	return output(ctx, g.Root, "git", args...)
}

func (g *Gate) resolve(ctx context.Context, revision string) (string, error) {
	return g.git(ctx, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
}

// chooseBase picks the latest commit that lacks the work at hand.
func (g *Gate) chooseBase(ctx context.Context) (base, error) {
	if g.Base != "" {
		commit, err := g.resolve(ctx, g.Base)
		if err != nil {
			return base{}, fmt.Errorf("the base %q is not a commit here: %w", g.Base, err)
		}
		return base{commit, "as asked"}, nil
	}
	if _, err := os.Stat(filepath.Join(g.Root, ".git")); errors.Is(err, os.ErrNotExist) {
		return base{why: "there is no git history"}, nil
	}
	// This comes first because it fails only if git does, which must not pass for
	// a lack of history.
	changes, err := g.git(ctx, "--no-optional-locks", "status", "--porcelain")
	if errors.Is(err, exec.ErrNotFound) {
		return base{why: "git is not installed"}, nil
	} else if err != nil {
		return base{}, err
	}
	head, err := g.resolve(ctx, "HEAD")
	if err != nil {
		return base{why: "there is no commit yet"}, ctx.Err()
	}
	for _, upstream := range []string{"main@{upstream}", "origin/main"} {
		if fork, err := g.git(ctx, "merge-base", "HEAD", upstream); err == nil {
			if fork != head {
				return base{fork, "the merge base with " + upstream}, nil
			}
			break
		}
	}
	if changes != "" {
		return base{head, "HEAD, since the tree has changes"}, nil
	}
	parent, err := g.resolve(ctx, "HEAD^")
	if err != nil {
		return base{why: "HEAD has no parent here"}, ctx.Err()
	}
	return base{parent, "HEAD's parent"}, nil
}

// export writes a commit's files into the scratch directory.
func (g *Gate) export(ctx context.Context, commit string) (tree string, err error) {
	archive := filepath.Join(g.Scratch, "base.tar")
	if _, err := g.git(ctx, "archive", "--prefix=base-tree/", "--output", archive, commit); err != nil {
		return "", err
	}
	_, err = output(ctx, g.Scratch, "tar", "-xf", archive)
	return filepath.Join(g.Scratch, "base-tree"), err
}
