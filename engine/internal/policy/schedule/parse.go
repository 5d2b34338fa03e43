package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// unit describes one field.
type unit struct {
	name        string
	first, last int
	// names are those of the values from first on. Each may be cut to three letters.
	names string
}

var (
	second  = unit{name: "second", last: 59}
	minute  = unit{name: "minute", last: 59}
	hour    = unit{name: "hour", last: 23}
	day     = unit{name: "day of the month", first: 1, last: 31}
	month   = unit{"month", 1, 12, "january february march april may june july august september october november december"}
	weekday = unit{"day of the week", 0, 6, "sunday monday tuesday wednesday thursday friday saturday"}
	year    = unit{name: "year", first: firstYear, last: lastYear}
)

// Parse reads a name such as @daily, "@every" and a duration, or "[second] minute hour day month weekday [year]".
// A sixth field is the year, so seconds need all seven. As in Kyverno, any after those are passed over.
func Parse(text string) (*Schedule, error) {
	s := new(Schedule)
	if interval, isInterval := strings.CutPrefix(text, "@every "); isInterval {
		every, err := time.ParseDuration(interval)
		s.every = max(every.Truncate(time.Second), time.Second)
		return s, err
	}
	written := strings.Fields(strings.ToLower(withoutName(text)))
	s.IsExtended = len(written) > 5
	switch len(written) {
	case 0, 1, 2, 3, 4:
		return nil, errors.New("it has fewer than five fields")
	case 5, 6:
		written = append(append([]string{"0"}, written...), "*")
	}
	fields := [...]*field{&s.seconds, &s.minutes, &s.hours, &s.days, &s.months, &s.weekdays, &s.years}
	for i, u := range [...]*unit{&second, &minute, &hour, &day, &month, &weekday, &year} {
		if !s.addList(fields[i], u, written[i]) {
			return nil, fmt.Errorf("%q is not a valid %s", written[i], u.name)
		}
	}
	return s, nil
}

func withoutName(text string) string {
	switch strings.TrimSpace(text) {
	case "@yearly", "@annually":
		return "0 0 1 1 *"
	case "@monthly":
		return "0 0 1 * *"
	case "@weekly":
		return "0 0 * * 0"
	case "@daily", "@midnight":
		return "0 0 * * *"
	case "@hourly":
		return "0 * * * *"
	}
	return text
}

func (s *Schedule) addList(f *field, u *unit, list string) bool {
	isEmpty := true
	for item := range strings.SplitSeq(list, ",") {
		if item == "" {
			continue
		}
		if !s.addRange(f, u, item) && !s.addSpecialDay(u, item) {
			return false
		}
		isEmpty = false
	}
	return !isEmpty
}

// addRange reads *, 5 or 5-20, each of which may have a step, as in 5/15.
func (s *Schedule) addRange(f *field, u *unit, item string) bool {
	span, writtenStep, hasStep := strings.Cut(item, "/")
	from, to, hasEnd := strings.Cut(span, "-")
	first, last, step := u.first, u.last, 1
	if span != "*" && span != "?" {
		first = s.valueOf(u, from)
		if hasEnd {
			last = s.valueOf(u, to)
		} else if !hasStep {
			last = first
		}
	} else if !hasStep {
		f.isAny = true
	}
	if hasStep {
		step = number(writtenStep)
	}
	if first < 0 || last < first || step < 1 {
		return false
	}
	for n := first; n <= last; n += step {
		f.add(n % firstYear) // Only a year is that large.
	}
	return true
}

// addSpecialDay reads L, LW and 15W as days of the month, and 5L and 5#2 as days of the week.
func (s *Schedule) addSpecialDay(u *unit, item string) bool {
	s.IsExtended = true
	var into *set
	written, week, hasWeek := strings.Cut(item, "#")
	switch n := number(week); {
	case u == &day && item == "l":
		s.lastDay = true
		return true
	case u == &day && item == "lw":
		s.lastWorkday = true
		return true
	case u == &day && strings.HasSuffix(item, "w"):
		into, written = &s.nearestWorkday, item[:len(item)-1]
	case u == &weekday && strings.HasSuffix(item, "l"):
		into, written = &s.lastWeekday, item[:len(item)-1]
	case u == &weekday && hasWeek && n >= 1 && n <= len(s.weekdayOfWeek):
		into = &s.weekdayOfWeek[n-1]
	default:
		return false
	}
	n := s.valueOf(u, written)
	if n >= 0 {
		into.add(n)
	}
	return n >= 0
}

// valueOf gives -1 for what is not one of the unit's values.
func (s *Schedule) valueOf(u *unit, text string) int {
	for i, name := range strings.Fields(u.names) {
		if text == name || text == name[:3] {
			return u.first + i
		}
	}
	n := number(text)
	if u == &weekday && n == 7 {
		s.IsExtended = true
		return 0
	}
	if n < u.first || n > u.last {
		return -1
	}
	return n
}

// number gives -1 for what is not a small whole number.
func number(text string) int {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return -1
	}
	return int(n)
}
