package workload

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// FaultyEvery is how many Pods of a dump there are for each that breaks Pod Security.
const FaultyEvery = 10

// WriteDump writes count small Pods, from 100 namespaces, to one YAML file. The last
// of every [FaultyEvery] uses the host's network. It returns a review of a Pod of each sort.
func (s *Sources) WriteDump(path string, count int) (sound, faulty Review, err error) {
	const namespace, namespaces = "tenant-of-the-pod", 100
	useHostNetwork := func(pod *draft, _ int) { pod.add("spec", "hostNetwork", true) }
	var models [2]change
	var texts [2]string
	for i, edit := range []podEdit{unchanged, useHostNetwork} {
		models[i], err = s.podChange(SmallPod, namespace, 0, edit)
		if err != nil {
			return sound, faulty, err
		}
		text, err := yaml.JSONToYAML(models[i].object)
		if err != nil {
			return sound, faulty, err
		}
		texts[i] = "---\n" + string(text)
	}

	file, err := os.Create(path)
	if err != nil {
		return sound, faulty, err
	}
	out := bufio.NewWriter(file)
	modelName := models[0].name
	modelUID := uuid("object", namespace, modelName)
	for i := range count {
		text := texts[0]
		if (i+1)%FaultyEvery == 0 {
			text = texts[1]
		}
		// Encoding each Pod anew would take longer than judging it.
		name := fmt.Sprintf("web-%06d", i)
		text = strings.Replace(text, modelName, name, 1)
		text = strings.Replace(text, modelUID, uuid("object", name), 1)
		text = strings.Replace(text, namespace, TenantNamespace(i%namespaces), 1)
		_, _ = out.WriteString(text) // Flush has the error.
	}
	return models[0].review(), models[1].review(), errors.Join(out.Flush(), file.Close())
}
