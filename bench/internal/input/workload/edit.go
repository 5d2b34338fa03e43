package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// draft is compact JSON that is edited as text. Decoding it into a map would
// sort its keys, and the order that an API server writes is part of a workload.
// The first failed edit is kept in err.
type draft struct {
	text []byte
	err  error
}

// get returns the value at a path such as "spec/containers/0".
func (d *draft) get(path string) json.RawMessage {
	start, end := d.find(path)
	return d.text[start:end]
}

// set replaces the value at path, which must exist.
func (d *draft) set(path string, value any) {
	start, end := d.find(path)
	d.splice(start, end, "", value)
}

// add appends a member to the object at path, which must not be empty.
func (d *draft) add(path, key string, value any) {
	_, end := d.find(path)
	d.splice(end-1, end-1, ","+strconv.Quote(key)+":", value)
}

func (d *draft) splice(start, end int, prefix string, value any) {
	if d.err != nil {
		return
	}
	var encoded []byte
	if encoded, d.err = json.Marshal(value); d.err == nil {
		d.text = slices.Concat(d.text[:start], []byte(prefix), encoded, d.text[end:])
	}
}

func (d *draft) find(path string) (start, end int) {
	end = len(d.text)
	for step := range strings.SplitSeq(path, "/") {
		from, to, found := child(d.text[start:end], step)
		if !found {
			if d.err == nil {
				d.err = fmt.Errorf("the workload's object has no %s", path)
			}
			return 0, 0
		}
		start, end = start+from, start+to
	}
	return start, end
}

// child locates a member of an object, or an item of an array.
func child(parent []byte, step string) (start, end int, found bool) {
	decoder := json.NewDecoder(bytes.NewReader(parent))
	opening, err := decoder.Token()
	for i := 0; err == nil && decoder.More(); i++ {
		var key json.Token = strconv.Itoa(i)
		if opening == json.Delim('{') {
			if key, err = decoder.Token(); err != nil {
				break
			}
		}
		var value json.RawMessage
		if err = decoder.Decode(&value); err == nil && key == step {
			end = int(decoder.InputOffset())
			return end - len(value), end, true
		}
	}
	return 0, 0, false
}
