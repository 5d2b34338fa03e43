package imageset

import (
	"cmp"
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// Metadata gives an image's manifest and configuration, as CEL's image.GetMetadata has them.
func (c *Client) Metadata(text string) (value.Value, error) {
	remote, err := image.ParseRemote(text)
	if err != nil {
		return value.Value{}, err
	}
	digests, name := memoryOf(c.Session).digests, remote.Registry+"/"+remote.Repository
	tag := name + ":" + remote.Tag
	q := c.query("metadata", tag)
	_, wasAsked := memoryOf(c.Session).answers[question{q, c.Session.Policy().ID.Namespace}]
	if digest := cmp.Or(remote.Digest, digests[tag]); digest != "" && !wasAsked {
		q.Image = name + "@" + digest
	}
	found, err := c.ask(q)
	if IsFailure(err) {
		err = eval.FailedLookup("its metadata", err) // There is nothing to judge it by.
	}
	if err != nil {
		return value.Value{}, fmt.Errorf("image %s: %w", text, err)
	}
	digest, resolved := cmp.Or(remote.Digest, found.Get("digest").Str()), name
	if remote.Tag != "" {
		digests[tag], resolved = cmp.Or(digests[tag], digest), tag
	}
	arena := c.Session.Env().Arena
	metadata := arena.NewObject()
	for _, part := range [...][2]string{
		{"image", text}, {"resolvedImage", resolved + "@" + digest}, {"registry", remote.Registry}, {"repository", remote.Repository},
		{"identifier", cmp.Or(remote.Digest, remote.Tag)}, {"tag", remote.Tag}, {"digest", digest},
	} {
		if part[1] != "" && !found.Get(part[0]).Exists() {
			metadata.Add(part[0], value.OfString(part[1]))
		}
	}
	for _, member := range found.Members() {
		metadata.Add(member.Key, member.Value)
	}
	return metadata.Done(), nil
}
