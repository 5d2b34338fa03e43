package workload

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// PodSize is how much a Pod holds.
type PodSize string

// The sizes of Pod.
const (
	// SmallPod has one container and no managed fields.
	SmallPod PodSize = "small"
	// TypicalPod is testdata/workloads/pod.json.
	TypicalPod PodSize = "typical"
	// LargePod has 40 containers.
	LargePod PodSize = "40-containers"
	// HugePod has 400, to show how time grows with a request.
	HugePod PodSize = "400-containers"
)

var containerCounts = map[PodSize]int{LargePod: 40, HugePod: 400}

// newPod returns the i-th variant of the Pod. Variants differ in their name,
// uid and image, so that no decision can be reused.
func (s *Sources) newPod(size PodSize, namespace string, i int) (pod *draft, name string) {
	pod, name = &draft{text: s.pod}, fmt.Sprintf("web-7d9c6b5f4-%05x", i)
	pod.set("metadata/name", name)
	pod.set("metadata/namespace", namespace)
	pod.set("metadata/uid", uuid("object", namespace, name))
	pod.set("spec/containers/0/image", fmt.Sprintf("registry.example.com/shop/web:1.4.%d", i))
	switch size {
	case SmallPod:
		pod.set("metadata", objectMeta{name, namespace, uuid("object", namespace, name), created, appLabels})
		pod.set("spec/containers", []json.RawMessage{pod.get("spec/containers/0")})
	case LargePod, HugePod:
		models := []json.RawMessage{pod.get("spec/containers/0"), pod.get("spec/containers/1")}
		containers := make([]json.RawMessage, containerCounts[size])
		for n := range containers {
			container := draft{text: models[n%2]}
			container.set("name", fmt.Sprintf("worker-%d", n))
			containers[n] = container.text
		}
		pod.set("spec/containers", containers)
	}
	return pod, name
}

// podEdit turns the i-th Pod into one that policies decide otherwise.
type podEdit func(pod *draft, i int)

func unchanged(*draft, int) {}

// breakPodSecurity gives each Pod one fault, and takes turns among several.
func breakPodSecurity(pod *draft, i int) {
	const securityContext = "spec/containers/0/securityContext"
	switch i % 4 {
	case 0:
		pod.add(securityContext, "privileged", true)
	case 1:
		pod.add("spec", "hostNetwork", true)
	case 2:
		pod.set(securityContext+"/allowPrivilegeEscalation", true)
	case 3:
		pod.add(securityContext+"/capabilities", "add", []string{"SYS_ADMIN"})
	}
}

// runAsTenant gives a Pod the ids that its tenant's policy asks for.
func runAsTenant(pod *draft, tenant int) {
	for _, key := range []string{"runAsUser", "runAsGroup", "fsGroup"} {
		pod.add("spec/securityContext", key, firstTenantID+tenant)
	}
}

func (s *Sources) podChange(size PodSize, namespace string, i int, edit podEdit) (change, error) {
	pod, name := s.newPod(size, namespace, i)
	edit(pod, i)
	return change{kind: podKind, namespace: namespace, name: name, object: pod.text}, pod.err
}

const created = "2026-01-01T00:00:00Z"

var appLabels = json.RawMessage(`{"app.kubernetes.io/name":"web"}`)

type objectMeta struct {
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	UID       string          `json:"uid"`
	Created   string          `json:"creationTimestamp"`
	Labels    json.RawMessage `json:"labels"`
}

// newObject returns an object of a kind; members is the text after its metadata.
func newObject(k kind, namespace, name, members string) []byte {
	object := draft{text: fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,"metadata":null,%s}`,
		k.name, strings.TrimPrefix(k.group+"/v1", "/"), members)}
	object.set("metadata", objectMeta{name, namespace, uuid("object", namespace, name), created, appLabels})
	return object.text
}

// controllerChange creates a Deployment or a Job whose template is the i-th Pod.
func (s *Sources) controllerChange(k kind, namespace string, i int) (change, error) {
	pod, _ := s.newPod(TypicalPod, namespace, i)
	format := `"spec":{"replicas":3,"selector":{"matchLabels":%s},"template":{"metadata":{"labels":%[1]s},"spec":%s},` +
		`"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%%","maxSurge":"25%%"}},` +
		`"revisionHistoryLimit":10,"progressDeadlineSeconds":600},"status":{}`
	if k == jobKind {
		pod.set("spec/restartPolicy", "Never")
		format = `"spec":{"parallelism":1,"completions":1,"backoffLimit":6,"template":{"metadata":{"labels":%s},"spec":%s},` +
			`"ttlSecondsAfterFinished":0,"completionMode":"NonIndexed","suspend":false},"status":{}`
	}
	name := fmt.Sprintf("web-%d", i)
	object := newObject(k, namespace, name, fmt.Sprintf(format, pod.get("metadata/labels"), pod.get("spec")))
	return change{kind: k, namespace: namespace, name: name, object: object}, pod.err
}

// configMapChange updates one line of a ConfigMap that holds size bytes of
// configuration files, with the quotes and newlines that JSON must escape.
func configMapChange(namespace string, size, i int) (change, error) {
	const files = 16
	data := make(map[string]string, files+1)
	for file := range files {
		var text strings.Builder
		for line := 0; text.Len() < size/files; line++ {
			fmt.Fprintf(&text, "route_%d_%d: \"http://backend-%d.%s.svc:8080/v1/items\"\n", file, line, i, namespace)
		}
		data[fmt.Sprintf("routes-%02d.yaml", file)] = text.String()[:size/files]
	}
	name := fmt.Sprintf("routes-%d", i)
	var revisions [2][]byte
	for revision := range revisions {
		data["revision"] = strconv.Itoa(revision)
		encoded, err := json.Marshal(data)
		if err != nil {
			return change{}, err
		}
		revisions[revision] = newObject(configMapKind, namespace, name, `"data":`+string(encoded))
	}
	return change{kind: configMapKind, namespace: namespace, name: name, old: revisions[0], object: revisions[1]}, nil
}
