// Package schedule reads the cron expressions of the policies that delete, and says when each is due.
//
// It is written here because the one library with all of Kyverno's syntax, such as L and 5#2,
// is part of a larger program, and would not fit in the playground's WASM.
package schedule

import "time"

// Years outside these cannot be written, and nothing is due in them.
const firstYear, lastYear = 1970, 2099

// Schedule is a set of times in UTC, or else an interval.
type Schedule struct {
	// IsExtended is set if it has more than five fields, or L, W, # or the weekday 7.
	IsExtended bool

	every time.Duration

	seconds, minutes, hours, months, years field
	// A day is due if it is in any of these that the schedule has, or if it has none.
	days, weekdays field
	nearestWorkday set // 15W
	lastDay        bool
	lastWorkday    bool
	lastWeekday    set    // 5L
	weekdayOfWeek  [5]set // 5#2, by the week
}

// field is the values that one field lists.
type field struct {
	set
	isAny bool // it has * or ?
}

// set holds numbers up to 191, which is enough for the years once firstYear is taken off.
type set [3]uint64

func (s *set) add(n int) { s[n/64] |= 1 << (n % 64) }

func (s *set) has(n int) bool { return n >= 0 && n < 64*len(s) && s[n/64]&(1<<(n%64)) != 0 }

// Next returns the first time after the given one that is due, or the zero time if there is none.
func (s *Schedule) Next(after time.Time) time.Time {
	t := after.UTC().Truncate(time.Second)
	if s.every != 0 {
		return t.Add(s.every)
	}
	const day = 24 * time.Hour
	for t = t.Add(time.Second); t.Year() <= lastYear; {
		var unit time.Duration
		switch {
		case !s.years.has(t.Year()-firstYear) || !s.months.has(int(t.Month())) || !s.hasDay(t):
			unit = day
		case !s.hours.has(t.Hour()):
			unit = time.Hour
		case !s.minutes.has(t.Minute()):
			unit = time.Minute
		case !s.seconds.has(t.Second()):
			unit = time.Second
		default:
			return t
		}
		t = t.Truncate(unit).Add(unit)
	}
	return time.Time{}
}

func (s *Schedule) hasDay(t time.Time) bool {
	if s.days.isAny && s.weekdays.isAny {
		return true
	}
	last := t.AddDate(0, 1, -t.Day()).Day()
	return (!s.days.isAny && s.hasDayOfMonth(t, last)) || (!s.weekdays.isAny && s.hasWeekday(t, last))
}

func (s *Schedule) hasWeekday(t time.Time, last int) bool {
	weekday := int(t.Weekday())
	return s.weekdays.has(weekday) || s.weekdayOfWeek[(t.Day()-1)/7].has(weekday) || (s.lastWeekday.has(weekday) && t.Day()+7 > last)
}

func (s *Schedule) hasDayOfMonth(t time.Time, last int) bool {
	today := t.Day()
	if s.days.has(today) || (s.lastDay && today == last) {
		return true
	}
	// The nearest workday is at most two days away.
	for day := max(today-2, 1); day <= min(today+2, last); day++ {
		isNamed := s.nearestWorkday.has(day) || (s.lastWorkday && day == last)
		if isNamed && workdayNear(t.AddDate(0, 0, day-today), last) == today {
			return true
		}
	}
	return false
}

// workdayNear gives the day from Monday to Friday that is nearest to t, within its month.
func workdayNear(t time.Time, last int) int {
	switch day, weekday := t.Day(), t.Weekday(); {
	case weekday == time.Saturday && day == 1:
		return day + 2
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == last:
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	default:
		return day
	}
}
