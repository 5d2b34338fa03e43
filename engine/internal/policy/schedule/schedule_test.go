package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/policy/schedule"
)

func TestNextTwoTimes(t *testing.T) {
	thursday := time.Date(2026, time.January, 1, 10, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"30 10 * * *":           "2026-01-02 10:30:00, 2026-01-03 10:30:00",
		"*/20 9-11 * * ?":       "2026-01-01 10:40:00, 2026-01-01 11:00:00",
		"5/50 * * * *":          "2026-01-01 10:55:00, 2026-01-01 11:05:00",
		"0 0 1 FEB,december *":  "2026-02-01 00:00:00, 2026-12-01 00:00:00",
		"0 0 3 * mon":           "2026-01-03 00:00:00, 2026-01-05 00:00:00",
		"0 0 29 2 *":            "2028-02-29 00:00:00, 2032-02-29 00:00:00",
		"0 0 * * 7":             "2026-01-04 00:00:00, 2026-01-11 00:00:00",
		"0 0 L * *":             "2026-01-31 00:00:00, 2026-02-28 00:00:00",
		"0 0 LW 1,5 *":          "2026-01-30 00:00:00, 2026-05-29 00:00:00",
		"0 0 1W 2,8 *":          "2026-02-02 00:00:00, 2026-08-03 00:00:00",
		"0 0 * * 5L":            "2026-01-30 00:00:00, 2026-02-27 00:00:00",
		"0 0 * * 5#2":           "2026-01-09 00:00:00, 2026-02-13 00:00:00",
		"0 0 1 1 * 2030":        "2030-01-01 00:00:00, never",
		"15,45 * * * * * *":     "2026-01-01 10:30:15, 2026-01-01 10:30:45",
		"0 0 30 2 *":            "never",
		"@weekly":               "2026-01-04 00:00:00, 2026-01-11 00:00:00",
		"@every 90m":            "2026-01-01 12:00:00, 2026-01-01 13:30:00",
		"0 0 0 1 1 * 2020-2025": "never",
	} {
		parsed, err := schedule.Parse(text)
		require.NoError(t, err, text)
		var times []string
		for at := thursday; len(times) < 2 && !at.IsZero(); {
			at = parsed.Next(at)
			if at.IsZero() {
				times = append(times, "never")
			} else {
				times = append(times, at.Format(time.DateTime))
			}
		}
		assert.Equal(t, want, strings.Join(times, ", "), text)
	}
}

func TestMistakes(t *testing.T) {
	for _, text := range []string{
		"", "* * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "* * * 13 *", "* * * * 8", "* * * * 5-7", "*/0 * * * *", "5- * * * *", ", * * * *",
		"L * * * *", "* * 32W * *", "* * * * 5#6", "* * * * L", "* * * * * 1969", "* * * * * *1", "@often", "@every day", "TZ=UTC 0 0 * * *",
	} {
		_, err := schedule.Parse(text)
		assert.Error(t, err, text)
	}
}

func TestWhatIsExtended(t *testing.T) {
	for text, want := range map[string]bool{
		"0 0 1-7 JUL WED": false, "@daily": false, "0 0 * * 7": true, "0 0 L * *": true, "0 0 * * 5#2": true, "0 0 * * * *": true,
	} {
		parsed, err := schedule.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, parsed.IsExtended, text)
	}
}
