package podsecurity

import "github.com/stile-policy/stile/engine/internal/data/value"

var hostPathVolumes = check{
	id: "hostPathVolumes", control: "HostPath Volumes", reason: "hostPath volumes", level: baseline,
	run: func(c *Checker) {
		for i, volume := range c.pod().value.Get("volumes").Items() {
			if found := volume.Get("hostPath"); !found.IsNil() {
				c.record(c.pod(), c.itemPointer("/volumes", i, "/hostPath"),
					Finding{Found: found, Expected: "no such field", culprit: value.OfString(found.Get("path").Str())})
			}
		}
	},
}
