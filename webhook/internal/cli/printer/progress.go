package printer

import (
	"fmt"
	"io"
	"strings"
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

// StartBar is [StartProgress] with a bar, for work that is measured in bytes.
func StartBar(out io.Writer, label string, total int64) *Progress {
	if !takesControls(out) {
		return &Progress{stop: make(chan struct{})}
	}
	return draw(out, func(done int64) string { return label + " " + bar(done, total) })
}

func bar(done, total int64) string {
	const width = 30
	if total <= 0 {
		return fmt.Sprintf("%d MiB", done>>20)
	}
	done = min(done, total)
	return fmt.Sprintf("[%-*s] %d%%", width, strings.Repeat("=", int(done*width/total)), done*100/total)
}

func startProgress(out io.Writer, label string, total int) *Progress {
	return draw(out, func(done int64) string {
		if total == 0 {
			return label + "..."
		}
		return fmt.Sprintf("%s: %d of %d", label, done, total)
	})
}

func draw(out io.Writer, line func(done int64) string) *Progress {
	p := &Progress{stop: make(chan struct{})}
	p.drawing.Go(func() {
		if !p.pause(progressDelay) {
			return
		}
		for going := true; going; going = p.pause(progressInterval) {
			fmt.Fprint(out, clearLine+line(p.done.Load()))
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

// Write counts bytes as done, for use with an [io.TeeReader].
func (p *Progress) Write(read []byte) (int, error) {
	p.done.Add(int64(len(read)))
	return len(read), nil
}

// Stop erases the line.
func (p *Progress) Stop() {
	close(p.stop)
	p.drawing.Wait()
}
