package podsecurity

import "github.com/stile-policy/stile/engine/internal/data/value"

var (
	allowedVolumeTypes = []string{
		"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret",
	}
	// restrictedVolumeTypes only names the finding: any type that is not allowed fails.
	restrictedVolumeTypes = []string{
		"hostPath", "gcePersistentDisk", "awsElasticBlockStore", "gitRepo", "nfs", "iscsi", "glusterfs", "rbd",
		"flexVolume", "cinder", "cephfs", "flocker", "fc", "azureFile", "vsphereVolume", "quobyte", "azureDisk",
		"photonPersistentDisk", "portworxVolume", "scaleIO", "storageos",
	}
)

var volumeTypes = check{
	id: "restrictedVolumes", control: "Volume Types", reason: "restricted volume types",
	level: restricted, overrides: &hostPathVolumes,
	run: func(c *Checker) {
		const expected = "a configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected or secret volume"
		for i, volume := range c.pod().value.Get("volumes").Items() {
			if !c.Meter.Spend(len(restrictedVolumeTypes) * (1 + volume.Len())) {
				return
			}
			if _, source := volumeSource(volume, allowedVolumeTypes); source.Exists() {
				continue
			}
			key, source := volumeSource(volume, restrictedVolumeTypes)
			c.record(c.pod(), c.itemPointer("/volumes", i, c.Arena.Concat("/", key)),
				Finding{Found: source, Expected: expected, culprit: unshown})
		}
	},
}

// volumeSource returns the first of keys that the volume sets, or "unknown".
func volumeSource(volume value.Value, keys []string) (string, value.Value) {
	for _, key := range keys {
		if source := volume.Get(key); !source.IsNil() {
			return key, source
		}
	}
	return "unknown", value.Value{}
}
