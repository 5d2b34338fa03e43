package fair

import (
	"context"
	"sync"
)

// Lanes has a [Queue] for each name that is in use.
type Lanes struct {
	slots int

	mu    sync.Mutex
	inUse map[string]*lane
}

type lane struct {
	calls *Queue
	users int
}

// NewLanes returns lanes that each let so many run at a time.
func NewLanes(slots int) *Lanes { return &Lanes{slots: slots, inUse: map[string]*lane{}} }

// Run makes a call as soon as its lane has room.
func (l *Lanes) Run(ctx context.Context, name string, call func() error) error {
	queue := l.enter(name)
	defer l.leave(name)
	return runIn(ctx, queue, l.slots, call)
}

func (l *Lanes) enter(name string) *Queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inUse[name] == nil {
		l.inUse[name] = &lane{calls: NewQueue(l.slots)}
	}
	l.inUse[name].users++
	return l.inUse[name].calls
}

func (l *Lanes) leave(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inUse[name].users--
	if l.inUse[name].users == 0 {
		delete(l.inUse, name)
	}
}
