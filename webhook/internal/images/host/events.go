package host

// Event is something that the metrics count. It is the value of a label.
type Event = string

// The events.
const (
	CacheHit  Event = "hit"
	CacheMiss Event = "miss"
	// Answered, Failed and Errored are the ends of a call, which many misses may share.
	Answered Event = "success"
	Failed   Event = "failure"
	Errored  Event = "error"
	// Unanswered is a miss that ran out of time, or found the queue full.
	Unanswered Event = "unanswered"
	Restarted  Event = "restart"
)
