package imagerule

import (
	"errors"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/verify/attestor"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// registryEntry is the context entry imageRegistry.
type registryEntry struct {
	reference   *template.Text
	credentials credentials
}

func compileRegistryEntry(n cursor.Node) program.Source {
	n.Allow("reference", "jmesPath", "imageRegistryCredentials")
	return &registryEntry{template.CompileText(n.Field("reference").Required()), compileCredentials(n.Field("imageRegistryCredentials"))}
}

// Needs implements [program.Source].
func (*registryEntry) Needs() program.Needs { return program.NeedsImages }

// Load implements [eval.Source].
func (r *registryEntry) Load(s eval.Session) (value.Value, error) {
	reference, err := r.reference.Eval(s.Env())
	if err != nil {
		return reference, err
	}
	if reference.Kind() != value.String {
		return value.Value{}, errors.New("the image reference must be a string")
	}
	client, err := r.credentials.client(s)
	if err != nil {
		return value.Value{}, err
	}
	metadata, err := client.Metadata(reference.Str())
	if err != nil {
		return metadata, err
	}
	// CEL's form keeps the tag in the resolved image, and this one does not.
	resolved := strings.Replace(metadata.Get("resolvedImage").Str(), ":"+metadata.Get("tag").Str()+"@", "@", 1)
	entry := s.Env().Arena.NewObject()
	entry.Add("resolvedImage", value.OfString(resolved))
	entry.Add("identifier", value.OfString(tagBeforeDigest(reference.Str())+metadata.Get("identifier").Str()))
	for _, names := range [...][2]string{
		{"image", "image"}, {"registry", "registry"}, {"repository", "repository"},
		{"manifestList", "imageIndex"}, {"manifest", "manifest"}, {"configData", "config"},
	} {
		entry.Add(names[0], metadata.Get(names[1]).OrNull())
	}
	return entry.Done(), nil
}

// tagBeforeDigest gives "TAG@" if a reference has both, so that "repository:identifier" is a reference again.
func tagBeforeDigest(reference string) string {
	name, _, hasDigest := strings.Cut(reference, "@")
	colon := strings.LastIndexByte(name, ':')
	if !hasDigest || colon <= strings.LastIndexByte(name, '/') {
		return ""
	}
	return name[colon+1:] + "@"
}

// credentials is imageRegistryCredentials.
type credentials struct {
	written template.Tree
	text    string // if it has no variables
}

func compileCredentials(n cursor.Node) (c credentials) {
	attestor.CheckCredentials(n)
	c.written = template.CompileTree(n)
	if constant, isConstant := c.written.Constant(); isConstant {
		var err error
		c.text, err = attestor.Credentials(constant, attestor.NamespaceOf(n))
		if err != nil {
			n.Errorf("%v", err)
		}
	}
	return c
}

func (c *credentials) client(s eval.Session) (client imageset.Client, err error) {
	client = imageset.Client{Session: s, Credentials: c.text}
	if _, isConstant := c.written.Constant(); isConstant {
		return client, nil
	}
	written, err := c.written.Eval(s.Env())
	if err == nil {
		client.Credentials, err = attestor.Credentials(written, s.Policy().ID.Namespace)
	}
	return client, err
}
