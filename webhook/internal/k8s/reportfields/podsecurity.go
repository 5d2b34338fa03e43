package reportfields

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// controlNames gives the Pod Security control of each check that has one.
var controlNames = map[string]string{
	"allowPrivilegeEscalation":  "Privilege Escalation",
	"appArmorProfile":           "AppArmor",
	"capabilities_baseline":     "Capabilities",
	"capabilities_restricted":   "Capabilities",
	"hostNamespaces":            "Host Namespaces",
	"hostPathVolumes":           "HostPath Volumes",
	"hostPorts":                 "Host Ports",
	"privileged":                "Privileged Containers",
	"procMount":                 "/proc Mount Type",
	"procMount_restricted":      "/proc Mount Type",
	"restrictedVolumes":         "Volume Types",
	"runAsNonRoot":              "Running as Non-root",
	"runAsUser":                 "Running as Non-root user",
	"seLinuxOptions":            "SELinux",
	"seccompProfile_baseline":   "Seccomp",
	"seccompProfile_restricted": "Seccomp",
	"sysctls":                   "Sysctls",
	"windowsHostProcess":        "HostProcess",
}

// Control is a Pod Security check that failed, in the shape of a report's controlsJSON.
type Control struct {
	ID, Name string
	// Images are those of the containers that break it.
	Images []string
	// OnPod is true if the Pod breaks it outside its containers.
	OnPod bool `json:"-"`
}

// FailedControls groups the violations by their check.
func FailedControls(object []byte, violations []engine.Violation) []Control {
	var controls []Control
	var root any
	for _, violation := range violations {
		if violation.Check == "" {
			continue
		}
		i := slices.IndexFunc(controls, func(c Control) bool { return c.ID == violation.Check })
		if i < 0 {
			i, controls = len(controls), append(controls, Control{ID: violation.Check, Name: controlNames[violation.Check]})
		}
		if root == nil {
			_ = json.Unmarshal(object, &root) // The engine has judged it.
		}
		if image := imageAt(root, violation.Path); image == "" {
			controls[i].OnPod = true
		} else if !slices.Contains(controls[i].Images, image) {
			controls[i].Images = append(controls[i].Images, image)
		}
	}
	return controls
}

var standardNamed = regexp.MustCompile(`PodSecurity "(\w+):([\w.]+)"`)

// PodSecurityProperties gives what a report says of a podSecurity rule that failed, and nil for any other result.
func PodSecurityProperties(object []byte, message string, violations []engine.Violation) map[string]string {
	controls, standard := FailedControls(object, violations), standardNamed.FindStringSubmatch(message)
	if controls == nil || standard == nil {
		return nil
	}
	var checks []string
	for _, c := range controls {
		checks = append(checks, c.ID)
		for i, image := range c.Images {
			c.Images[i] = inFull(image)
		}
	}
	text, _ := json.Marshal(controls) // They hold only strings.
	return map[string]string{"controls": strings.Join(checks, ","), "controlsJSON": string(text), "standard": standard[1], "version": standard[2]}
}

// inFull gives an image the registry and the tag that it leaves out.
func inFull(image string) string {
	if host, _, hasPath := strings.Cut(image, "/"); !hasPath || !strings.ContainsAny(host, ".:") && host != "localhost" {
		image = "docker.io/" + image
	}
	if !strings.ContainsAny(image[strings.LastIndex(image, "/"):], ":@") {
		image += ":latest"
	}
	return image
}

var inContainer = regexp.MustCompile(`^/(.*?(?:containers|initContainers|ephemeralContainers))/(\d+)`)

// imageAt returns the image of the container that a JSON Pointer is in, or "".
func imageAt(node any, pointer string) string {
	match := inContainer.FindStringSubmatch(pointer)
	if match == nil {
		return ""
	}
	for key := range strings.SplitSeq(match[1], "/") {
		object, _ := node.(map[string]any)
		node = object[key]
	}
	containers, _ := node.([]any)
	i, err := strconv.Atoi(match[2])
	if err != nil || i >= len(containers) {
		return ""
	}
	container, _ := containers[i].(map[string]any)
	image, _ := container["image"].(string)
	return image
}

// ControlOf gives the name of a check's control, or "".
func ControlOf(check string) string { return controlNames[check] }
