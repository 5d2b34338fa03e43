package workload

import (
	"encoding/json"
	"fmt"
	"strings"
)

// ImageLanguage is a way to write a policy that verifies images.
type ImageLanguage string

// The languages.
const (
	VerifyImages          ImageLanguage = "verifyImages"
	ImageValidatingPolicy ImageLanguage = "ImageValidatingPolicy"
)

// ImageLanguages are all the languages.
var ImageLanguages = []ImageLanguage{VerifyImages, ImageValidatingPolicy}

var imagePolicyFormats = map[ImageLanguage]string{
	VerifyImages: `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: signed-images
spec:
  rules:
  - name: signed
    match:
      any:
      - resources:
          kinds: [Pod]
    verifyImages:
    - imageReferences: ["*"]
      failureAction: Enforce
      attestors:
      - entries:
        - keys:
            publicKeys: %q
            rekor: {ignoreTlog: true}
            ctlog: {ignoreSCT: true}
`,
	ImageValidatingPolicy: `apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata:
  name: signed-images
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  matchImageReferences:
  - glob: "*"
  attestors:
  - name: release
    cosign:
      key: {data: %q}
      ctlog: {insecureIgnoreTlog: true, insecureIgnoreSCT: true}
  validations:
  - expression: images.containers.map(image, verifyImageSignatures(image, [attestors.release])).all(n, n > 0)
    message: An image is not signed.
`,
}

// Policies is one policy, which pins every image and wants it signed by a key in PEM.
func (l ImageLanguage) Policies(publicKey string) Policies {
	return Policies{"one key", []File{{"signed-images.yaml", fmt.Appendf(nil, imagePolicyFormats[l], publicKey)}}}
}

// Image is an image in a registry.
type Image struct {
	// Repository starts with the registry.
	Repository, Tag, Digest string
}

// Tagged is the name by which a user knows the image.
func (i Image) Tagged() string { return i.Repository + ":" + i.Tag }

// Pinned is the name that admission gives it.
func (i Image) Pinned() string { return i.Tagged() + "@" + i.Digest }

// imagePod creates the i-th typical Pod, with a container for each image.
func (s *Sources) imagePod(i int, images []Image, name func(Image) string) (change, error) {
	return s.podChange(TypicalPod, TenantNamespace(i%rotation), i, func(pod *draft, _ int) {
		containers := make([]json.RawMessage, len(images))
		for n, image := range images {
			container := draft{text: pod.get("spec/containers/0")}
			container.set("name", fmt.Sprint("web-", n))
			container.set("image", name(image))
			containers[n] = container.text
		}
		pod.set("spec/containers", containers)
	})
}

// PinnedImage is Pods that name one signed image by its digest, so that neither phase changes them.
func (s *Sources) PinnedImage(policies Policies, phase Phase, image Image) (Workload, error) {
	all, err := reviews(rotation, func(i int) (change, error) { return s.imagePod(i, []Image{image}, Image.Pinned) })
	w := Workload{Policies: policies, Reviews: all, Phase: phase, Want: Allowed}
	if phase == Validate {
		w.MinPasses = 1
	}
	return w, err
}

// standInKey is never parsed: that is the host's work.
const standInKey = "-----BEGIN PUBLIC KEY-----\nc3RhbmQtaW4=\n-----END PUBLIC KEY-----\n"

// CachedImage is [Sources.PinnedImage] for the engine alone, whose host has verified the image.
func (s *Sources) CachedImage(language ImageLanguage) (Workload, error) {
	image := Image{"registry.example.com/shop/web", "1.4.2", "sha256:" + strings.Repeat("5e", 32)}
	w, err := s.PinnedImage(language.Policies(standInKey), Validate, image)
	w.SignedImage = image.Repository + "@" + image.Digest
	return w, err
}

// Admission is the creation of one Pod, whose images are named by tag.
type Admission struct {
	// Pod is the object as its user wrote it.
	Pod []byte
	// Before is the review of the mutating phase, and After that of the validating phase.
	Before, After Review
	// InPatch has each image's pinned name.
	InPatch []string
}

// Admissions returns so many different Pods, which all have these images.
func (s *Sources) Admissions(count int, images ...Image) ([]Admission, error) {
	var pinnedNames []string
	for _, image := range images {
		pinnedNames = append(pinnedNames, image.Pinned())
	}
	all := make([]Admission, count)
	for i := range all {
		tagged, err := s.imagePod(i, images, Image.Tagged)
		if err != nil {
			return nil, err
		}
		pinned, err := s.imagePod(i, images, Image.Pinned)
		if err != nil {
			return nil, err
		}
		all[i] = Admission{tagged.object, tagged.review(), pinned.review(), pinnedNames}
	}
	return all, nil
}
