package jmespath

import (
	"cmp"
	"strconv"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/quantity"
)

var timeFunctions = []*function{
	define("time_add", takes(aString, aString), aString, shiftTime(time.Time.Add), "An RFC 3339 time plus a duration."),
	define("time_after", takes(aString, aString), aBoolean, onTimes(timeAfter), "Whether the first RFC 3339 time is later than the second."),
	define("time_before", takes(aString, aString), aBoolean, onTimes(timeBefore), "Whether the first RFC 3339 time is earlier than the second."),
	define("time_between", takes(aString, aString, aString), aBoolean, onTimes(timeBetween), "Whether the first RFC 3339 time is later than the second and earlier than the third."),
	define("time_diff", takes(aString, aString), aString, onTimes(timeDiff), "The duration from the first RFC 3339 time to the second."),
	define("time_now", takes(), aString, onTimes(timeNow), "The present time in RFC 3339, in the local zone."),
	define("time_now_utc", takes(), aString, onTimes(timeNowUTC), "The present time in RFC 3339, in UTC."),
	define("time_parse", takes(aString, aString), aString, timeParse, "A time in a Go layout, as RFC 3339; a layout that is a number means Unix seconds."),
	define("time_since", takes(aString, aString, aString), aString, timeSince, "The duration between two times in a Go layout; an empty layout is RFC 3339, and an empty end is now."),
	define("time_to_cron", takes(aString), aString, onTimes(timeToCron), "The cron schedule of an RFC 3339 time's minute, hour, day, month and weekday."),
	define("time_truncate", takes(aString, aString), aString, shiftTime(time.Time.Truncate), "An RFC 3339 time rounded down to a multiple of a duration."),
	define("time_utc", takes(aString), aString, onTimes(timeUTC), "An RFC 3339 time in UTC."),
}

func (m *Machine) now() time.Time {
	if m.Now == nil {
		return time.Now()
	}
	return m.Now()
}

func (m *Machine) timestamp(t time.Time) value.Value {
	return value.OfString(m.Arena.Keep(t.AppendFormat(m.Arena.Scratch(), time.RFC3339)))
}

func (m *Machine) duration(d time.Duration) value.Value {
	return value.OfString(m.Arena.Concat(d.String()))
}

// timeArgument leaves the text out of its error, because it may come from a Secret.
func (c *callNode) timeArgument(layout string, args []value.Value, i int) (time.Time, error) {
	t, err := time.Parse(layout, args[i].Str())
	if err != nil {
		_, err = c.fail("argument #%d is not a time of the form %.80q", i+1, layout)
	}
	return t, err
}

// times holds the arguments of a function that takes only RFC 3339 times.
type times [3]time.Time

func onTimes(compute func(m *Machine, t times) value.Value) implementation {
	return func(m *Machine, c *callNode, args []value.Value) (_ value.Value, err error) {
		var t times
		for i := range args {
			if t[i], err = c.timeArgument(time.RFC3339, args, i); err != nil {
				return value.Value{}, err
			}
		}
		return compute(m, t), nil
	}
}

func timeAfter(_ *Machine, t times) value.Value  { return value.OfBool(t[0].After(t[1])) }
func timeBefore(_ *Machine, t times) value.Value { return value.OfBool(t[0].Before(t[1])) }
func timeDiff(m *Machine, t times) value.Value   { return m.duration(t[1].Sub(t[0])) }
func timeNow(m *Machine, _ times) value.Value    { return m.timestamp(m.now()) }
func timeNowUTC(m *Machine, _ times) value.Value { return m.timestamp(m.now().UTC()) }
func timeUTC(m *Machine, t times) value.Value    { return m.timestamp(t[0].UTC()) }

func timeBetween(_ *Machine, t times) value.Value {
	return value.OfBool(t[0].After(t[1]) && t[0].Before(t[2]))
}

func timeToCron(m *Machine, t times) value.Value {
	buf := m.Arena.Scratch()
	for _, field := range [...]int{t[0].Minute(), t[0].Hour(), t[0].Day(), int(t[0].Month()), int(t[0].Weekday())} {
		buf = append(strconv.AppendInt(buf, int64(field), 10), ' ')
	}
	return value.OfString(m.Arena.Keep(buf[:len(buf)-1]))
}

func shiftTime(shift func(time.Time, time.Duration) time.Time) implementation {
	return func(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
		t, err := c.timeArgument(time.RFC3339, args, 0)
		if err != nil {
			return value.Value{}, err
		}
		d, ok := quantity.ParseDuration(args[1].Str())
		if !ok {
			return c.fail("argument #2 is not a duration such as 1h30m")
		}
		return m.timestamp(shift(t, d)), nil
	}
}

func timeParse(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	if _, unix := value.ParseInt(args[0].Str()); unix {
		seconds, ok := value.ParseInt(args[1].Str())
		if !ok {
			return c.fail("argument #2 is not a whole number of seconds")
		}
		return m.timestamp(time.Unix(seconds, 0).UTC()), nil
	}
	t, err := c.timeArgument(args[0].Str(), args, 1)
	return m.timestamp(t), err
}

func timeSince(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	layout := cmp.Or(args[0].Str(), time.RFC3339)
	start, err := c.timeArgument(layout, args, 1)
	if err != nil || args[2].Str() == "" {
		return m.duration(m.now().Sub(start)), err
	}
	end, err := c.timeArgument(layout, args, 2)
	return m.duration(end.Sub(start)), err
}
