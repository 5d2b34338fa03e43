package server

import (
	"bytes"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
)

const (
	// maxPooledBytes keeps one huge request from growing the pool for good.
	maxPooledBytes = 256 << 10
	// bytesPerValue is an object's member, twice: the parser collects them, and then copies them.
	bytesPerValue = 64
	// compileBytesPerByte is the peak of compiling and linting a policy, over the length of its text.
	compileBytesPerByte = 64
)

// exchange is all the memory of one review, so that it is pooled as one.
type exchange struct {
	limiter
	body    []byte
	request engine.Request
	result  engine.Result
	rules   []engine.RuleResult // nil unless an observer has asked for them
	reply   []byte

	stopwatch Stopwatch
}

func (s *Server) newExchange() any {
	x := new(exchange)
	x.limiter = limiter{gate: s.gate, queue: s.slowQueue, review: &x.request}
	x.answers = inflight.Loan{Pool: s.answers, Tenant: x.namespace}
	return x
}

// bytesToRead is at least the memory that the parsed form of a body takes,
// which for `[0,0,0]` is many times its length.
func bytesToRead(body []byte, route route) int64 {
	if route.checksPolicy {
		return compileBytesPerByte * int64(len(body))
	}
	values := bytes.Count(body, []byte(",")) + bytes.Count(body, []byte("[")) + bytes.Count(body, []byte("{"))
	// A string with an escape in it is copied.
	return bytesPerValue*int64(values) + int64(len(body))
}

// recycle ends a review.
func (s *Server) recycle(x *exchange) {
	wasLarge := x.reservation.IsLarge()
	x.result.Reset()
	x.stopwatch.Reset()
	x.rules = nil
	x.request.Reset()
	x.body, x.reply = s.reusable(x.body), s.reusable(x.reply)
	// An exchange keeps some megabytes for a run of heavy reviews. That is for one
	// at a time: under load, each of hundreds would come to keep them.
	isQuiet := x.release()
	if isQuiet || !wasLarge {
		s.exchanges.Put(x)
	}
}

func (s *Server) reusable(buf []byte) []byte {
	if s.poison {
		for i := range buf {
			buf[i] = 0xDB
		}
	}
	if cap(buf) > maxPooledBytes {
		return nil
	}
	return buf[:0]
}
