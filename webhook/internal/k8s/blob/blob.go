// Package blob keeps values of any size, as compressed JSON, in Secrets of Stile's own namespace.
// They are Secrets because a value may hold a request, and a request a Secret's data.
//
// A value's first Secret is its head. A large one has parts too, which are written
// before the head and never changed, so a reader sees a whole value or none.
package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	installationLabel = "stile-policy.io/installation"
	useLabel          = "stile-policy.io/store"
	partUse           = "part"

	versionAnnotation = "stile-policy.io/version"
	summaryAnnotation = "stile-policy.io/summary"
	partsAnnotation   = "stile-policy.io/parts"
	headAnnotation    = "stile-policy.io/head"

	// version is that of the Secrets, and of every value in them.
	version = "1"
	// partBytes is below the 1 MiB that a Secret holds.
	partBytes = 1000 << 10
)

// ErrUnreadable is wrapped by the error for a value that no later try will read.
var ErrUnreadable = errors.New("it cannot be read")

// Store is one installation's values for one use.
type Store struct {
	Client                       *kube.Client
	Namespace, Installation, Use string
}

// For returns the same installation's store for another use.
func (s Store) For(use string) Store {
	s.Use = use
	return s
}

// Head names one version of a value. With only a Name, it is of a value that is still to be made.
type Head struct {
	Name, UID, Version string
	// Summary can be read without the value.
	Summary string
	parts   string
}

// HeadOf reads a Secret's metadata.
func HeadOf(meta *kube.Meta) Head {
	return Head{meta.Name, meta.UID, meta.ResourceVersion, meta.Annotations[summaryAnnotation], meta.Annotations[partsAnnotation]}
}

// Name gives the name of the store's Secret with that ending.
func (s Store) Name(ending string) string { return s.Installation + "-" + s.Use + "-" + ending }

// NewName gives a name that sorts after those of earlier milliseconds, and before any ending that starts with a letter.
func (s Store) NewName() string {
	return s.Name(fmt.Sprintf("%012x-%s", time.Now().UnixMilli(), randomText()))
}

func randomText() string { return strings.ToLower(rand.Text()[:8]) }

// Selection selects the metadata of the store's heads.
func (s Store) Selection() kube.Selection {
	selector := fmt.Sprintf("%s=%s,%s=%s", installationLabel, s.Installation, useLabel, s.Use)
	return kube.Selection{Resource: kube.Secrets, Namespace: s.Namespace, LabelSelector: selector, MetadataOnly: true}
}

type secret struct {
	Meta kube.Meta `json:"metadata"`
	Type string    `json:"type"`
	Data struct {
		Value []byte `json:"value.json.gz"`
	} `json:"data"`
}

// Write puts a value in the place of old. It is a conflict if that is no longer the stored version.
func (s Store) Write(ctx context.Context, old Head, summary string, value any) (Head, error) {
	packed, err := pack(value)
	if err != nil {
		return old, err
	}
	chunks := slices.Collect(slices.Chunk(packed, partBytes))
	var parts []string
	for _, chunk := range chunks[1:] {
		part, err := s.For(partUse).send(ctx, Head{Name: old.Name + "-" + randomText()}, map[string]string{headAnnotation: old.Name}, chunk)
		if err != nil {
			return old, err
		}
		parts = append(parts, part.Name)
	}
	head, err := s.send(ctx, old, map[string]string{summaryAnnotation: summary, partsAnnotation: strings.Join(parts, " ")}, chunks[0])
	if err != nil {
		return old, err
	}
	s.deleteParts(ctx, old)
	return head, nil
}

func (s Store) send(ctx context.Context, old Head, annotations map[string]string, data []byte) (Head, error) {
	sent := secret{Type: "stile-policy.io/" + s.Use, Meta: kube.Meta{
		Name: old.Name, ResourceVersion: old.Version, Annotations: kube.With(annotations, versionAnnotation, version),
		Labels: map[string]string{installationLabel: s.Installation, useLabel: s.Use},
	}}
	sent.Data.Value = data
	method, path := http.MethodPut, kube.Secrets.Path(s.Namespace, old.Name)
	if old.Version == "" {
		method, path = http.MethodPost, kube.Secrets.Path(s.Namespace, "")
	}
	var stored kube.Object
	err := s.Client.Send(ctx, method, path, sent, &stored)
	return HeadOf(&stored.Meta), err
}

// Read decodes a value. If there is none, it leaves into alone, and gives a head with no Version.
func (s Store) Read(ctx context.Context, name string, into any) (Head, error) {
	var first secret
	err := s.Client.Get(ctx, kube.Secrets.Path(s.Namespace, name), &first)
	if kube.IsAbsent(err) {
		return Head{Name: name}, nil
	} else if err != nil {
		return Head{}, err
	}
	head, packed := HeadOf(&first.Meta), first.Data.Value
	if found := first.Meta.Annotations[versionAnnotation]; found != version {
		return head, fmt.Errorf("the Secret %s: %w: it has version %q, and this release reads %s", name, ErrUnreadable, found, version)
	}
	for partName := range strings.FieldsSeq(head.parts) {
		var part secret
		err := s.Client.Get(ctx, kube.Secrets.Path(s.Namespace, partName), &part)
		if kube.IsAbsent(err) {
			return s.readAgain(ctx, head, into)
		} else if err != nil {
			return Head{}, err
		}
		packed = append(packed, part.Data.Value...)
	}
	if err := unpack(packed, into); err != nil {
		return head, fmt.Errorf("the Secret %s: %w: %w", name, ErrUnreadable, err)
	}
	return head, nil
}

// readAgain is for a value that lacks a part, which is how one looks that has just been replaced.
func (s Store) readAgain(ctx context.Context, head Head, into any) (Head, error) {
	now, err := s.Head(ctx, head.Name)
	switch {
	case err != nil:
		return Head{}, err
	case now == head:
		return head, fmt.Errorf("the Secret %s: %w: a part of it has been deleted", head.Name, ErrUnreadable)
	}
	return s.Read(ctx, head.Name, into)
}

// Head reads only a value's head, which has no Version if there is no value.
func (s Store) Head(ctx context.Context, name string) (Head, error) {
	meta, err := s.Client.GetMeta(ctx, kube.Secrets, kube.Key{Namespace: s.Namespace, Name: name})
	if kube.IsAbsent(err) {
		return Head{Name: name}, nil
	}
	return HeadOf(meta), err
}

// Delete deletes that version of a value. One that is gone is no error.
func (s Store) Delete(ctx context.Context, head Head) error {
	err := s.Client.DeleteExactly(ctx, kube.Secrets, &kube.Meta{Namespace: s.Namespace, Name: head.Name, UID: head.UID, ResourceVersion: head.Version}, "")
	if err != nil && !kube.IsAbsent(err) {
		return err
	}
	s.deleteParts(ctx, head)
	return nil
}

func (s Store) deleteParts(ctx context.Context, head Head) {
	for part := range strings.FieldsSeq(head.parts) {
		_ = s.Client.Delete(ctx, kube.Secrets.Path(s.Namespace, part)) // Failing that, DeleteStrayParts does.
	}
}

// DeleteStrayParts deletes the installation's parts that no head names, as a replica leaves them that dies in a write.
func (s Store) DeleteStrayParts(ctx context.Context) error {
	const longestWrite = 10 * time.Minute
	parts, err := s.Client.ListMeta(ctx, s.For(partUse).Selection(), func(meta *kube.Meta) bool { return time.Since(meta.Created) > longestWrite })
	for _, part := range parts {
		head, failure := s.Head(ctx, part.Annotations[headAnnotation])
		if failure == nil && !strings.Contains(head.parts, part.Name) {
			failure = s.Delete(ctx, HeadOf(part))
		}
		err = cmp.Or(err, failure)
	}
	return err
}
