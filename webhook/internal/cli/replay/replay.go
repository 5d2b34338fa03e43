// Package replay runs recorded requests through two sets of policies, and sums up where they differ.
// Its memory does not grow with the input.
package replay

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"sync"
	"unicode/utf8"
)

const (
	// maxRecordBytes is room for the two largest objects that an API server takes, as an audit event has them.
	maxRecordBytes = 8 << 20
	batchBytes     = 256 << 10
	maxWorkers     = 8
)

// Replay takes inputs from one goroutine, and judges them on others.
type Replay struct {
	ctx     context.Context
	summary *summary
	workers sync.WaitGroup
	// Batches go round between the two channels, so their number bounds the memory.
	full, empty chan *batch
	current     *batch
	inputs      int
}

// record is one JSON value or YAML document.
type record struct {
	text   []byte
	line   int
	isYAML bool
}

type batch struct {
	input   Place
	bytes   []byte
	records []record
}

// Start returns a replay that keeps some examples of each sort of change. Call [Replay.Finish] in the end.
func Start(ctx context.Context, before, after *Side, examples int) *Replay {
	count := min(runtime.GOMAXPROCS(0), maxWorkers)
	r := &Replay{ctx: ctx, summary: newSummary(examples), full: make(chan *batch, count+1), empty: make(chan *batch, count+2)}
	for range cap(r.empty) {
		r.empty <- new(batch)
	}
	for range count {
		r.workers.Go(func() {
			j := newJudge(before, after, r.summary)
			for b := range r.full {
				for _, each := range b.records {
					j.record(ctx, each, Place{b.input.File, each.line, b.input.order})
				}
				clear(b.records)
				if cap(b.bytes) > 4*batchBytes {
					b.bytes = nil
				}
				r.empty <- b
			}
			r.summary.absorb(j)
		})
	}
	return r
}

// Read takes a log or a dump, which may be gzipped. An error leaves what came before it counted.
func (r *Replay) Read(name string, from io.Reader) error {
	r.inputs++
	r.begin(name)
	defer r.flush()
	bad := func(line int, cause string) { r.summary.bad(Place{name, line, r.inputs}, cause) }
	addText := func(next record) error {
		if !utf8.Valid(next.text) || bytes.IndexByte(next.text, 0) >= 0 {
			bad(next.line, "not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8")
			return nil
		}
		return r.add(next)
	}
	return split(from, sink{addText, bad})
}

// ReadObjects takes the objects that each yields, as JSON.
func (r *Replay) ReadObjects(name string, each func(yield func([]byte)) error) error {
	r.inputs++
	r.begin(name)
	defer r.flush()
	number := 0
	return each(func(object []byte) {
		number++
		_ = r.add(record{text: object, line: number}) // each has the same context.
	})
}

func (r *Replay) begin(name string) {
	r.current = <-r.empty
	r.current.input, r.current.bytes, r.current.records = Place{File: name, order: r.inputs}, r.current.bytes[:0], r.current.records[:0]
}

func (r *Replay) flush() { r.full <- r.current }

func (r *Replay) add(next record) error {
	if b := r.current; len(b.bytes)+len(next.text) > cap(b.bytes) && len(b.records) > 0 {
		name := b.input.File
		r.flush()
		r.begin(name)
	}
	b := r.current
	if len(next.text) > cap(b.bytes) {
		b.bytes = make([]byte, 0, max(batchBytes, len(next.text)))
	}
	b.bytes = append(b.bytes, next.text...)
	next.text = b.bytes[len(b.bytes)-len(next.text):]
	b.records = append(b.records, next)
	return r.ctx.Err()
}

// Finish waits for the last requests.
func (r *Replay) Finish() Report {
	close(r.full)
	r.workers.Wait()
	return r.summary.report()
}
