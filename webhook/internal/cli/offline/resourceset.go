package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// batchBytes is about how much text is parsed at a time.
const batchBytes = 256 << 10

// ResourceSet is the resources that a command judges. It keeps their text in a
// spool, and reads it twice: when it is added, for its problems and for the few
// objects that bear on all others, and again to judge it, a batch at a time.
type ResourceSet struct {
	loader *Loader
	text   spool.File
	parts  []part
	tally
	index resourceIndex
}

// tally is what the first reading keeps.
type tally struct {
	count int
	// held are the Namespaces, CRDs, GlobalContextEntries and policies.
	held []*Resource
	// typeWarnings are those of [checkType].
	typeWarnings engine.Diagnostics
}

// part is a piece of a file, or an object of a cluster.
type part struct {
	size int64
	read func() (contents, error)
}

type contents struct {
	resources []*Resource
	documents int
	// ofText are the problems of the text, and ofDocuments say why a document is no resource.
	ofText, ofDocuments engine.Diagnostics
}

// NewResourceSet returns an empty set that reports to the loader. Close it when done.
func (l *Loader) NewResourceSet() *ResourceSet { return &ResourceSet{loader: l} }

// Close frees the set's temporary files.
func (s *ResourceSet) Close() {
	s.text.Close()
	s.index.json.Close()
}

// Len counts the resources.
func (s *ResourceSet) Len() int { return s.count }

// Held returns the Namespaces, CRDs, GlobalContextEntries and policies among the resources. A Namespace may have no Doc.
func (s *ResourceSet) Held() []*Resource { return s.held }

// TypeWarnings are about the resources whose apiVersion or kind no cluster has.
func (s *ResourceSet) TypeWarnings() engine.Diagnostics { return s.typeWarnings }

// AddFiles is [Loader.Resources] for files of any size, which open gives.
func (s *ResourceSet) AddFiles(open func(path string) (io.ReadCloser, error), paths ...string) {
	names, err := s.loader.Source.Find(paths)
	s.loader.Report(Diagnose(err)...)
	var parts []part
	ends := make([]int, len(names)) // of each file's parts
	for i, name := range names {
		parts = append(parts, s.split(open, name, paths)...)
		ends[i] = len(parts)
	}
	var file contents
	before, start, next := s.tally, 0, 0
	err = readParts(parts, func(c contents) error {
		s.note(c.resources)
		file.documents += c.documents
		file.ofText, file.ofDocuments = append(file.ofText, c.ofText...), append(file.ofDocuments, c.ofDocuments...)
		next++
		if next < ends[0] {
			return nil
		}
		if s.reportFile(names[len(names)-len(ends)], file, len(names), paths) {
			s.parts = append(s.parts, parts[start:next]...)
		} else {
			s.tally = before
		}
		file, before, start, ends = contents{}, s.tally, next, ends[1:]
		return nil
	})
	s.loader.Report(Diagnose(err)...)
}

// split gives a file that cannot be read one part, which says why.
func (s *ResourceSet) split(open func(string) (io.ReadCloser, error), path string, paths []string) []part {
	var split []engine.FilePart
	content, err := open(path)
	if err == nil {
		split, err = engine.SplitFile(files.Name(path), content, &s.text)
		_ = content.Close() // Nothing was written.
	}
	if errors.Is(err, spool.ErrUnwritable) { // The errors of the file itself have its name.
		err = fmt.Errorf("%s: %w", files.Name(path), err)
	}
	if err != nil {
		return []part{{read: func() (contents, error) { return contents{ofText: Diagnose(err)}, nil }}}
	}
	parts := make([]part, len(split))
	for i, text := range split {
		parts[i] = part{text.Size(), func() (contents, error) { return s.parse(text, paths) }}
	}
	return parts
}

func (s *ResourceSet) parse(text engine.FilePart, paths []string) (contents, error) {
	docs, found, err := text.Parse()
	c := contents{documents: len(docs), ofText: found}
	convert := passingOverOtherYAML(paths, s.loader.ResourceOf)
	for _, doc := range docs {
		resource, problems := convert(doc)
		c.ofDocuments = append(c.ofDocuments, problems...)
		if resource != nil {
			c.resources = append(c.resources, resource)
		}
	}
	return c, err
}

// reportFile reports the problems of one of several files under paths, and whether its resources count.
func (s *ResourceSet) reportFile(path string, file contents, several int, paths []string) bool {
	if file.documents+len(file.ofText) == 0 && several > 1 && isNamed(files.Name(path), paths) {
		s.loader.Report(emptyFile(path))
	}
	if file.ofText.Err() != nil && !isNamed(files.Name(path), paths) {
		content, err := s.loader.Source.Read(path) // A file in a folder is no pipe, so it can be read again.
		if err == nil && holdsNoObject(content) {
			s.loader.Report(fileLeftOut(path))
			return false
		}
	}
	s.loader.Report(slices.Concat(file.ofText, file.ofDocuments)...)
	return true
}

// AddStored adds an object that a cluster holds.
func (s *ResourceSet) AddStored(object []byte) error {
	extent, err := s.text.Append(object)
	if err != nil {
		return err
	}
	s.note(s.loader.StoredResource(object))
	s.parts = append(s.parts, part{extent.Size, func() (contents, error) {
		text, err := s.text.Bytes(extent)
		return contents{resources: new(Loader).StoredResource(text)}, err // Its problems have been reported.
	}})
	return nil
}

func (s *ResourceSet) note(resources []*Resource) {
	for _, resource := range resources {
		s.count++
		resource.Serial = s.count
		s.typeWarnings = append(s.typeWarnings, checkType(resource)...)
		id := resource.ID
		switch {
		case id.IsNamespace() && id.Namespace == "": // There may be thousands, and a Doc would keep its part in memory.
			s.held = append(s.held, &Resource{ID: cloneID(id), JSON: resource.JSON, Serial: resource.Serial})
		case isReadAhead(id) || resource.IsGlobalEntry() || resource.Doc.IsPolicy():
			s.held = append(s.held, resource)
		}
	}
}

// isReadAhead is true of the kinds that a host needs before any look-up. It goes by the
// kind alone, so that a look-up of one kind in all groups finds its objects in their order.
func isReadAhead(id ResourceID) bool {
	return id.Kind == "Namespace" || id.Kind == objects.DefinitionKind
}

// cloneID copies the strings, which are pieces of a part's text.
func cloneID(id ResourceID) ResourceID {
	return ResourceID{APIVersion: strings.Clone(id.APIVersion), Kind: strings.Clone(id.Kind), Namespace: strings.Clone(id.Namespace), Name: strings.Clone(id.Name)}
}

// Complete is called once all resources are added. It takes the scopes of the CRDs
// among them, and lets the cluster's look-ups find them all.
func (s *ResourceSet) Complete(cluster *Cluster) {
	s.loader.TakeScopes(s.held)
	for _, resource := range s.held {
		if isReadAhead(resource.ID) {
			cluster.Objects = append(cluster.Objects, resource)
		}
	}
	cluster.Store = s
}

// Batches visits the resources in order, but for the GlobalContextEntries, which are not judged.
// It stops at a [ResourceSet.LookupErr].
func (s *ResourceSet) Batches(ctx context.Context, visit func([]*Resource) error) error {
	const most = 128 // Outcomes can be far larger than their resources.
	var batch []*Resource
	flush := func() error {
		full := batch
		batch = nil
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := visit(full)
		return cmp.Or(err, s.LookupErr())
	}
	size := 0
	err := s.each(func(resource *Resource) error {
		if resource.IsGlobalEntry() {
			return nil
		}
		batch, size = append(batch, resource), size+len(resource.JSON)
		if len(batch) < most && size < 4*batchBytes {
			return nil
		}
		size = 0
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func (s *ResourceSet) each(visit func(*Resource) error) error {
	serial := 0
	return readParts(s.parts, func(c contents) error {
		for _, resource := range c.resources {
			serial++
			resource.Serial = serial
			err := visit(resource)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// readParts parses a batch of parts in parallel, and visits them in order.
func readParts(parts []part, visit func(contents) error) error {
	for len(parts) > 0 {
		n := 0
		for size := int64(0); n < len(parts) && size < batchBytes; n++ {
			size += parts[n].size
		}
		batch, err := iter.MapErr(parts[:n], func(p *part) (contents, error) { return p.read() })
		if err != nil {
			return err
		}
		for _, c := range batch {
			err = visit(c)
			if err != nil {
				return err
			}
		}
		parts = parts[n:]
	}
	return nil
}
