package decisionlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

const (
	maxQueued      = 1024
	maxQueuedBytes = 8 << 20
	maxRules       = 100
	reportInterval = 10 * time.Second
)

// Config says what to log, and where.
type Config struct {
	Out io.Writer
	// Sample is the share, from 0 to 1, to log of the decisions that are not denials.
	Sample float64
	// OnDrop is called for each decision that is lost. It must not block.
	OnDrop func()
	Log    *slog.Logger
}

// Writer is a [server.Observer] that logs decisions in the background.
type Writer struct {
	config      Config
	queue       chan *Record
	queuedBytes atomic.Int64
	closing     chan struct{}
	flushed     chan struct{}
	// midLine is set while the output ends in a line that a failed write cut short.
	midLine bool

	unreported atomic.Int64
	lastError  atomic.Pointer[error]
}

// NewWriter starts a writer, which runs until [Writer.Close].
func NewWriter(config Config) *Writer {
	w := &Writer{config: config, queue: make(chan *Record, maxQueued), closing: make(chan struct{}), flushed: make(chan struct{})}
	go w.writeQueue()
	go w.reportNowAndThen() // On its own, since a write may block for ever.
	return w
}

// Refused does nothing: a refused review has no decision.
func (*Writer) Refused(int) {}

// Decided queues a copy of the decision, or drops it. It never waits.
func (w *Writer) Decided(d server.Decision) {
	if d.Outcome != server.Denied && (w.config.Sample == 0 || rand.Float64() >= w.config.Sample) {
		return
	}
	if len(d.Review) > maxReviewBytes {
		d.Review = nil
	}
	// A full queue is seen before the copy is paid for.
	if len(w.queue) == maxQueued || w.queuedBytes.Load()+int64(len(d.Review)) > maxQueuedBytes {
		w.drop()
		return
	}
	record := copyOf(d)
	size := record.size()
	if w.queuedBytes.Add(size) <= maxQueuedBytes {
		select {
		case w.queue <- record:
			return
		default:
		}
	}
	w.queuedBytes.Add(-size)
	w.drop()
}

func copyOf(d server.Decision) *Record {
	request := d.Request.Summary()
	record := &Record{
		Version: Version, Time: time.Now().UTC(), Phase: server.Phases[d.Phase], Outcome: server.Outcomes[d.Outcome],
		Microseconds: d.Took.Microseconds(), Operation: string(request.Operation), Kind: clip(request.Kind),
		Namespace: clip(request.Namespace), Name: clip(request.Name), Review: bytes.Clone(d.Review),
	}
	if !d.HasFailures {
		return record
	}
	for _, rule := range d.Rules() {
		if (rule.Status == engine.StatusFail || rule.Status == engine.StatusError) && len(record.Rules) < maxRules {
			record.Rules = append(record.Rules, Rule{clip(rule.Policy.ID().String()), clip(rule.Rule), string(rule.Status), clip(rule.PublicMessage())})
		}
	}
	return record
}

func (r *Record) size() int64 {
	size := len(r.Kind) + len(r.Namespace) + len(r.Name) + len(r.Review)
	for _, rule := range r.Rules {
		size += len(rule.Policy) + len(rule.Rule) + len(rule.Message)
	}
	return int64(size)
}

func (w *Writer) writeQueue() {
	defer close(w.flushed)
	for {
		select {
		case record := <-w.queue:
			w.write(record)
		case <-w.closing:
			for range len(w.queue) {
				w.write(<-w.queue)
			}
			return
		}
	}
}

func (w *Writer) write(record *Record) {
	defer w.queuedBytes.Add(-record.size())
	record.redact()
	line := encode(record)
	if line == nil || len(line) > maxLineBytes {
		w.fail(errors.New("a decision does not fit in a line"))
		return
	}
	if w.midLine {
		line = append([]byte{'\n'}, line...)
	}
	written, err := w.config.Out.Write(line)
	if written > 0 {
		w.midLine = line[written-1] != '\n'
	}
	if err != nil {
		w.fail(err)
	}
}

func (w *Writer) fail(err error) {
	w.lastError.Store(&err)
	w.drop()
}

func (w *Writer) drop() {
	w.unreported.Add(1)
	w.config.OnDrop()
}

func (w *Writer) reportNowAndThen() {
	for {
		select {
		case <-time.After(reportInterval):
			w.reportDrops()
		case <-w.closing:
			return
		}
	}
}

func (w *Writer) reportDrops() {
	count := w.unreported.Swap(0)
	if count == 0 {
		return
	}
	cause := "the buffer was full"
	if err := w.lastError.Swap(nil); err != nil {
		cause = (*err).Error()
	}
	w.config.Log.Warn("the decision log lost decisions", "count", count, "cause", cause)
}

// Close writes what is queued, unless ctx ends first. It leaves the output open.
func (w *Writer) Close(ctx context.Context) {
	close(w.closing)
	select {
	case <-w.flushed:
	case <-ctx.Done():
		w.config.Log.Warn("the decision log was not flushed in time", "queued", len(w.queue))
	}
	w.reportDrops()
}
