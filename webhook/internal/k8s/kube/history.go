package kube

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Stamp places a write in time.
type Stamp struct {
	// Second is by the API server's clock.
	Second int64
	// Version only breaks a tie. It compares across kinds wherever they share an etcd.
	Version uint64
}

// StampAt comes before every write of that second.
func StampAt(t time.Time) Stamp { return Stamp{Second: t.Unix()} }

// Compare orders stamps in time.
func (s Stamp) Compare(other Stamp) int {
	return cmp.Or(cmp.Compare(s.Second, other.Second), cmp.Compare(s.Version, other.Version))
}

// After reports whether s is the later one.
func (s Stamp) After(other Stamp) bool { return s.Compare(other) > 0 }

// Time is the start of the stamp's second.
func (s Stamp) Time() time.Time { return time.Unix(s.Second, 0) }

// History is what an object's metadata tells of its writes.
type History struct {
	// Written is the last write to anything but its status.
	Created, Written Stamp
	// Digest changes with each such write, and as seldom as can be told with the others.
	Digest uint64
}

var digestSeed = maphash.MakeSeed()

// HistoryOf reads an object that the API server sent. What it cannot read is zero.
func HistoryOf(object []byte) History {
	var decoded struct {
		Meta struct {
			Meta
			Writes []struct {
				Manager     string          `json:"manager"`
				Time        time.Time       `json:"time"`
				Subresource string          `json:"subresource"`
				Fields      json.RawMessage `json:"fieldsV1"`
			} `json:"managedFields"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(object, &decoded)
	meta := &decoded.Meta
	version, _ := strconv.ParseUint(meta.ResourceVersion, 10, 64) // Without it, a tie stays one.
	h := History{Created: Stamp{meta.Created.Unix(), version}}
	h.Written = h.Created

	var digest maphash.Hash
	digest.SetSeed(digestSeed)
	hasStatus := false
	for _, write := range meta.Writes {
		if write.Manager == MarkManager { // An update of the status may have one too.
			continue
		}
		if write.Subresource == "status" {
			hasStatus = true
			continue
		}
		if h.Written.Second = max(h.Written.Second, write.Time.Unix()); meta.Generation == 0 {
			maphash.WriteComparable(&digest, write.Time.Unix())
			_, _ = digest.Write(write.Fields)
		}
	}
	if maphash.WriteComparable(&digest, meta.Generation); meta.Generation == 0 && !hasStatus {
		maphash.WriteComparable(&digest, meta.ResourceVersion)
	}
	for i, pairs := range []map[string]string{meta.Labels, meta.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			maphash.WriteComparable(&digest, [3]string{strconv.Itoa(i), key, pairs[key]})
		}
	}
	h.Digest = digest.Sum64()
	return h
}
