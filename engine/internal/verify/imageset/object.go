package imageset

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

const (
	// MaxImages is how many mentions of images one rule judges.
	MaxImages = 256
	// MaxInObject is how many an object may have in all. More could use up a rule's budget.
	MaxInObject = 2048
	// StepsPerImage is the charge for reading one.
	StepsPerImage = 32
)

// TooMany is a failure and not an error, so that a long list is no way past a policy that ignores errors.
var TooMany = eval.Outcome{Status: verdict.Fail, Message: "the object has too many images to verify"}

// InObject lists the object's images. With an error it still has all that could be found. It stops at one more than [MaxInObject].
func InObject(s eval.Session) (images []Image, err error) {
	var old value.Value
	if s.Subject().Operation == admission.Update {
		old = s.Request().OldObject
	}
	err = s.EachImage(func(list, pointer, text string) {
		if len(images) > MaxInObject {
			return
		}
		s.Meter().Spend(StepsPerImage)
		image := Parse(s, text)
		image.List, image.Pointer = list, pointer
		image.IsUnchanged = old.Exists() && value.Equal(at(old, pointer), at(s.Subject().Object, pointer))
		images = append(images, image)
	})
	return images, err
}

// MayPin reports whether a digest can be added to the image without harm. One that is already stored is left
// alone: the change would restart a container, and a Job refuses it. So is the ReplicaSet of a Deployment,
// whose controller would not know it for its own, and make another. Their Pods are pinned.
func (i *Image) MayPin(s eval.Session) bool {
	isOwnedReplicaSet := s.Request().Kind.Is("apps", "ReplicaSet") && s.Subject().Object.At("metadata", "ownerReferences").Len() > 0
	return !i.IsUnchanged && !isOwnedReplicaSet
}

// NeedsPin reports whether the image lacks a digest that the mutate phase would have added. A scan has no such phase.
func (i *Image) NeedsPin(s eval.Session) bool {
	return i.Parts.Digest == "" && i.Pointer != "" && i.MayPin(s) && !s.IsStored() && !s.IsPinnedApart()
}

// Pin adds its digest to each image that can have one. What fails here is reported when the rule validates.
func (c *Client) Pin(images []*Image) {
	s := c.Session
	images = slices.DeleteFunc(images, func(i *Image) bool { return i.Err != nil || !i.NeedsPin(s) })
	images = images[:min(len(images), MaxImages)]
	c.Resolve(images)
	for _, image := range images {
		digest, err := c.Digest(image)
		if err != nil {
			continue
		}
		object, pinned := s.ObjectToPin(), image.Parts.ReferenceWithTag+"@"+digest
		if image.KeepsSpelling {
			pinned = image.Text + "@" + digest
		}
		// An extractor's jmesPath may have cut a prefix off, such as docker://. An image that another rule has pinned has another end.
		prefix, endsInImage := strings.CutSuffix(at(*object, image.Pointer).Str(), image.Text)
		if endsInImage {
			*object = Replace(s.Env().Arena, *object, image.Pointer, value.OfString(prefix+pinned))
			s.Env().Trace.Note(trace.Patch, image.Pointer, "pass", "pinned to "+digest)
		}
	}
}

// IsRelease reports whether the request only takes finalizers off an object. To deny that would keep it for ever.
func IsRelease(s eval.Session) bool {
	object, old := s.Subject().Object, s.Request().OldObject
	if s.Subject().Operation != admission.Update || object.At("metadata", "finalizers").Len() >= old.At("metadata", "finalizers").Len() {
		return false
	}
	arena := s.Env().Arena
	essence := func(v value.Value) value.Value {
		described := arena.With(arena.With(value.EmptyObject, "labels", v.At("metadata", "labels")), "annotations", v.At("metadata", "annotations"))
		return arena.With(v, "metadata", described)
	}
	return value.Equal(essence(object), essence(old))
}

// Released is the outcome for [IsRelease].
var Released = eval.Outcome{Status: verdict.Skip, Message: "the update only removes finalizers"}

func pullSecretsOf(s eval.Session) value.Value {
	view, hasPod := s.PodView()
	if !hasPod {
		return value.Value{}
	}
	return s.Subject().Object.At(view.Path()...).At("spec", "imagePullSecrets")
}
