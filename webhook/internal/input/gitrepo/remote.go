package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// remote is a conversation with a Git server.
type remote struct {
	session transport.UploadPackSession
	refs    *packp.AdvRefs
}

// connect asks a server for a repository's branches and tags.
func connect(ctx context.Context, at address, maxBytes allowance) (*remote, error) {
	endpoint, err := transport.NewEndpoint(at.String())
	if err != nil {
		return nil, err
	}
	var auth transport.AuthMethod
	if at.credentials != (Credentials{}) {
		auth = &githttp.BasicAuth{Username: at.credentials.Username, Password: at.credentials.Password}
	}
	client := githttp.NewClient(&http.Client{Transport: boundedTransport(maxBytes)})
	session, err := client.NewUploadPackSession(endpoint, auth)
	if err != nil {
		return nil, err
	}
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return nil, explain(err)
	}
	return &remote{session, refs}, nil
}

// revision is a branch or a tag.
type revision struct {
	name string
	// tip is what the name points to. It differs from commit for an annotated tag.
	tip, commit plumbing.Hash
}

// choose divides the rest of a URL into a revision and a path in it. If branch is
// given, all of it is the path. A branch's name may have slashes, so the longest wins.
func (r *remote) choose(branch, rest string) (revision, string, error) {
	if branch != "" || rest == "" {
		name := cmp.Or(branch, "main")
		if found, ok := r.revision(name); ok {
			return found, rest, nil
		}
		return revision{}, "", fmt.Errorf("it has no branch or tag %q; name one with --git-branch", name)
	}
	for name := rest; name != "."; name = path.Dir(name) {
		if found, ok := r.revision(name); ok {
			return found, strings.TrimPrefix(rest, name), nil
		}
	}
	return revision{}, "", fmt.Errorf("%q does not start with one of its branches or tags; if it is a folder, add --git-branch", rest)
}

func (r *remote) revision(name string) (revision, bool) {
	for _, ref := range []string{"refs/heads/" + name, "refs/tags/" + name} {
		if tip, ok := r.refs.References[ref]; ok {
			return revision{name, tip, cmp.Or(r.refs.Peeled[ref], tip)}, true
		}
	}
	return revision{}, false
}

// download returns a packfile of one commit, without its history.
func (r *remote) download(ctx context.Context, tip plumbing.Hash) ([]byte, error) {
	if !r.refs.Capabilities.Supports(capability.Shallow) {
		return nil, errors.New("the server does not allow a shallow clone")
	}
	request := packp.NewUploadPackRequest()
	request.Wants, request.Depth = []plumbing.Hash{tip}, packp.DepthCommits(1)
	for _, wanted := range []capability.Capability{capability.Shallow, capability.OFSDelta, capability.NoProgress} {
		if !r.refs.Capabilities.Supports(wanted) {
			continue
		}
		if err := request.Capabilities.Set(wanted); err != nil {
			return nil, err
		}
	}
	// Some hosts serve only clients that take the pack in a side band.
	isBanded := r.refs.Capabilities.Supports(capability.Sideband64k)
	if isBanded {
		if err := request.Capabilities.Set(capability.Sideband64k); err != nil {
			return nil, err
		}
	}
	response, err := r.session.UploadPack(ctx, request)
	if err != nil {
		return nil, explain(err)
	}
	defer func() { _ = response.Close() }() // Nothing was written.
	if isBanded {
		return io.ReadAll(sideband.NewDemuxer(sideband.Sideband64k, response))
	}
	return io.ReadAll(response)
}

// explain puts go-git's errors in a user's terms. Those quote the server's page, which may repeat the credentials.
func explain(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if status, ok := errors.AsType[*githttp.Err](err); ok {
		return fmt.Errorf("the server answered with the status %d", status.StatusCode())
	}
	if call, ok := errors.AsType[*url.Error](err); ok {
		return call.Err
	}
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("access is denied; check the URL, the user name and the password")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("there is no such repository; a URL must name a Git repository, not a file to download")
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository is empty")
	case errors.Is(err, errTooLarge):
		return err
	}
	return errors.New("the answer is not that of a Git server")
}

// boundedTransport fails the reading of an answer that has more bytes than its value.
type boundedTransport allowance

func (limit boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = &boundedBody{response.Body, allowance(limit)}
	}
	return response, err
}

type boundedBody struct {
	io.ReadCloser
	left allowance
}

func (b *boundedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if over := b.left.spend(uint64(n)); over != nil {
		return 0, over
	}
	return n, err
}
