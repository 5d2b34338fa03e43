package printer

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	progressDelay    = time.Second // a shorter run shows nothing
	progressInterval = 100 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// Progress keeps one line of a terminal up to date while work goes on.
type Progress struct {
	done    atomic.Int64
	stop    chan struct{}
	drawing sync.WaitGroup
}

// StartProgress shows label and, unless total is 0, how much of it is done. It
// shows nothing unless out is a terminal. Call [Progress.Stop] before printing.
func StartProgress(out io.Writer, label string, total int) *Progress {
	if !takesControls(out) {
		return &Progress{stop: make(chan struct{})}
	}
	return startProgress(out, label, total)
}

func startProgress(out io.Writer, label string, total int) *Progress {
	p := &Progress{stop: make(chan struct{})}
	p.drawing.Go(func() {
		if !p.pause(progressDelay) {
			return
		}
		for going := true; going; going = p.pause(progressInterval) {
			if total == 0 {
				fmt.Fprintf(out, "%s%s...", clearLine, label)
			} else {
				fmt.Fprintf(out, "%s%s: %d of %d", clearLine, label, p.done.Load(), total)
			}
		}
		fmt.Fprint(out, clearLine)
	})
	return p
}

// pause reports whether the work still goes on after a while.
func (p *Progress) pause(while time.Duration) bool {
	select {
	case <-p.stop:
		return false
	case <-time.After(while):
		return true
	}
}

// Advance counts one more item as done. It is safe for concurrent use.
func (p *Progress) Advance() { p.done.Add(1) }

// Stop erases the line.
func (p *Progress) Stop() {
	close(p.stop)
	p.drawing.Wait()
}
