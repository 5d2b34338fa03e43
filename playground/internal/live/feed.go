package live

import (
	"reflect"
	"sync"
)

const (
	maxRecent      = 500
	maxRecentBytes = 16 << 20
)

// feed holds the latest files and decisions. A page has only a cursor into it,
// so a slow page costs no memory and holds nobody up.
type feed struct {
	mu      sync.Mutex
	files   *filesMessage
	recent  []string
	bytes   int
	first   int           // the serial number of recent[0]
	changed chan struct{} // closed and replaced at each change
}

// cursor is how far a page has read.
type cursor struct {
	files    *filesMessage
	decision int
}

func newFeed() *feed { return &feed{changed: make(chan struct{})} }

func (f *feed) setFiles(files *filesMessage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !reflect.DeepEqual(f.files, files) {
		f.files = files
		f.wake()
	}
}

func (f *feed) addDecision(line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent, f.bytes = append(f.recent, line), f.bytes+len(line)
	for len(f.recent) > maxRecent || f.bytes > maxRecentBytes {
		f.bytes -= len(f.recent[0])
		f.recent[0] = ""
		f.recent = f.recent[1:]
		f.first++
	}
	f.wake()
}

func (f *feed) wake() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *feed) newCursor() cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cursor{decision: f.first}
}

// next returns the messages to send now or, if there are none, what to wait for.
func (f *feed) next(at *cursor) (messages []any, wait <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at.files != f.files {
		at.files = f.files
		messages = append(messages, f.files)
	}
	if at.decision < f.first {
		messages = append(messages, droppedMessage{"dropped", f.first - at.decision})
		at.decision = f.first
	}
	if i := at.decision - f.first; i < len(f.recent) {
		messages = append(messages, decisionMessage{"decision", f.recent[i]})
		at.decision++
	}
	return messages, f.changed
}
