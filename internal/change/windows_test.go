package change

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
)

func instant(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

// windowsOf reads windows such as "Sat,Sun 02:00 4h Europe/Oslo", where "daily" is every day.
func windowsOf(specs ...string) (rule wire.RolloutRule) {
	for _, spec := range specs {
		words := strings.Fields(spec)
		window := wire.Window{Start: words[1], Duration: words[2], TimeZone: words[3]}
		if words[0] != "daily" {
			window.Days = strings.Split(words[0], ",")
		}
		rule.Windows = append(rule.Windows, window)
	}
	return rule
}

func frozen(rule wire.RolloutRule, from, until time.Time) wire.RolloutRule {
	rule.Freezes = append(rule.Freezes, wire.Freeze{From: from.Format(time.RFC3339), Until: until.Format(time.RFC3339)})
	return rule
}

func compiled(t *testing.T, sent ...wire.RolloutRule) (rules Rules) {
	t.Helper()
	for _, one := range sent {
		rule, err := newRule("rule", one)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func TestOpenings(t *testing.T) {
	t.Parallel()
	one := func(specs ...string) []wire.RolloutRule { return []wire.RolloutRule{windowsOf(specs...)} }
	for _, c := range []struct {
		name  string
		rules []wire.RolloutRule
		// from and want are in UTC. want is the next two openings.
		from, want string
	}{
		{"a window opens on its days", one("Sat,sunday 02:00 4h UTC"), "2027-01-04 09:00", "Jan 9 02:00 for 4h, Jan 10 02:00 for 4h"},
		{"its first minute is inside", one("Mon 09:00 1h UTC"), "2027-01-04 09:00", "Jan 4 09:00 for 1h, Jan 11 09:00 for 1h"},
		{"its end is outside", one("Mon 09:00 1h UTC"), "2027-01-04 10:00", "Jan 11 09:00 for 1h, Jan 18 09:00 for 1h"},
		{"it may run over midnight", one("Sun 22:00 12h UTC"), "2027-01-04 09:00", "Jan 4 09:00 for 1h, Jan 10 22:00 for 12h"},
		{"its day is the zone's, in the east", one("Sat 02:00 1h Pacific/Auckland"), "2027-01-04 09:00", "Jan 8 13:00 for 1h, Jan 15 13:00 for 1h"},
		{"and in the west", one("Fri 22:00 1h America/Los_Angeles"), "2027-01-04 09:00", "Jan 9 06:00 for 1h, Jan 16 06:00 for 1h"},

		{"summer time moves it, in the east", one("daily 04:00 1h Europe/Oslo"), "2027-03-27 00:00", "Mar 27 03:00 for 1h, Mar 28 02:00 for 1h"},
		{"winter time moves it, in the west", one("daily 04:00 1h America/New_York"), "2027-11-06 00:00", "Nov 6 08:00 for 1h, Nov 7 09:00 for 1h"},
		{"a skipped start comes after the skip, in the east", one("daily 02:30 1h Europe/Oslo"), "2027-03-28 00:00", "Mar 28 01:30 for 1h, Mar 29 00:30 for 1h"},
		{"and in the west", one("daily 02:30 1h America/New_York"), "2027-03-14 00:00", "Mar 14 07:30 for 1h, Mar 15 06:30 for 1h"},
		{"a skipped midnight keeps its day", one("Sun 00:00 1h America/Havana"), "2027-03-13 00:00", "Mar 14 05:00 for 1h, Mar 21 04:00 for 1h"},
		{"a repeated start opens once, the first time, in the east", one("daily 02:30 15m Europe/Oslo"), "2027-10-31 00:00", "Oct 31 00:30 for 15m, Nov 1 01:30 for 15m"},
		{"and in the west", one("daily 01:30 15m America/New_York"), "2027-11-07 00:00", "Nov 7 05:30 for 15m, Nov 8 06:30 for 15m"},
		{"a change of the clocks leaves its length alone", one("Sun 01:00 4h Europe/Oslo"), "2027-03-27 00:00", "Mar 28 00:00 for 4h, Apr 3 23:00 for 4h"},

		{"windows of one rule join up", one("Sat 02:00 4h UTC", "Sat 05:00 2h UTC", "Sat 07:00 1h UTC"), "2027-01-04 09:00", "Jan 9 02:00 for 6h, Jan 16 02:00 for 6h"},
		{"windows that leave no gap never close", one("daily 00:00 24h UTC"), "2027-01-04 09:00", "Jan 4 09:00 for ever"},
		{"every rule must allow", append(one("Sat 02:00 4h UTC"), one("daily 05:00 4h UTC")...), "2027-01-04 09:00", "Jan 9 05:00 for 1h, Jan 16 05:00 for 1h"},
		{"rules that never meet never open", append(one("Sat 02:00 4h UTC"), one("Sun 02:00 4h UTC")...), "2027-01-04 09:00", ""},
		{"rules may meet only in summer", append(one("Sun 04:00 1h Europe/Oslo"), one("Sun 02:00 1h UTC")...), "2027-01-04 09:00", "Mar 28 02:00 for 1h, Apr 4 02:00 for 1h"},

		{
			"a freeze alone allows all other times", []wire.RolloutRule{frozen(wire.RolloutRule{}, instant("2027-01-04 12:00"), instant("2027-01-06 00:00"))},
			"2027-01-04 09:00", "Jan 4 09:00 for 3h, Jan 6 00:00 for ever",
		},
		{
			"a freeze cuts into a window", []wire.RolloutRule{frozen(windowsOf("Sat 02:00 4h UTC"), instant("2027-01-09 03:00"), instant("2027-01-16 04:00"))},
			"2027-01-04 09:00", "Jan 9 02:00 for 1h, Jan 16 04:00 for 2h",
		},
		{
			"an opening beyond two years is none", []wire.RolloutRule{frozen(wire.RolloutRule{}, instant("2027-01-01 00:00"), instant("2030-01-01 00:00"))},
			"2027-01-04 09:00", "",
		},
	} {
		var got []string
		for _, opening := range compiled(t, c.rules...).Openings(instant(c.from), 2) {
			length := "ever"
			if !opening.Until.IsZero() {
				length = worded(opening.Until.Sub(opening.From))
			}
			got = append(got, opening.From.Format("Jan 2 15:04 for ")+length)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// openMinutes says for each of some minutes whether the rule allows a start. It shares nothing with the
// real code: it watches each zone's clock minute by minute, as someone on duty would.
func openMinutes(rule wire.RolloutRule, from time.Time, minutes int) []bool {
	open := slices.Repeat([]bool{len(rule.Windows) == 0}, minutes)
	at := func(minute int) time.Time { return from.Add(time.Duration(minute) * time.Minute) }
	for _, window := range rule.Windows {
		zone, _ := time.LoadLocation(window.TimeZone)
		length, _ := time.ParseDuration(window.Duration)
		start, _ := time.Parse("15:04", window.Start)
		shown := func(minute int) time.Time {
			_, offset := at(minute).In(zone).Zone()
			return at(minute).Add(time.Duration(offset) * time.Second)
		}
		first := -int(length.Minutes()) - 3*60
		for minute, latest := first, shown(first); minute < minutes; minute++ {
			// The clock passes no new time while it repeats an hour, and several when it skips one.
			for late, now := 0, shown(minute); latest.Before(now); late++ {
				if latest = latest.Add(time.Minute); latest.Equal(now) {
					late = 0
				}
				if latest.Hour() == start.Hour() && latest.Minute() == start.Minute() && (len(window.Days) == 0 || slices.Contains(window.Days, latest.Format("Mon"))) {
					for i := max(0, minute+late); i < min(minutes, minute+late+int(length.Minutes())); i++ {
						open[i] = true
					}
				}
			}
		}
	}
	for _, freeze := range rule.Freezes {
		begins, _ := time.Parse(time.RFC3339, freeze.From)
		ends, _ := time.Parse(time.RFC3339, freeze.Until)
		for i := range open {
			open[i] = open[i] && (at(i).Before(begins) || !at(i).Before(ends))
		}
	}
	return open
}

func TestOpeningsAgreeWithWatchingTheClock(t *testing.T) {
	t.Parallel()
	const minutes = 6 * 24 * 60
	// Each zone has the days on which its clocks change. Lord Howe's move by half an hour, and Santiago's at midnight.
	changes := [][]string{
		{"Europe/Oslo", "2027-03-28", "2027-10-31"}, {"America/New_York", "2027-03-14", "2027-11-07"}, {"America/Santiago", "2027-04-04", "2027-09-05"},
		{"Australia/Lord_Howe", "2027-04-04", "2027-10-03"}, {"Pacific/Auckland", "2027-04-04", "2027-09-26"}, {"Asia/Kathmandu", "2027-01-01", "2028-02-29"},
	}
	for seed := range 60 {
		die := rand.New(rand.NewPCG(uint64(seed), 0))
		season := oneOf(die, changes...)
		from := instant(oneOf(die, season[1:]...) + " 00:00").Add(-time.Duration(24*60+die.IntN(3*24*60)) * time.Minute)
		at := func(minute int) time.Time { return from.Add(time.Duration(minute) * time.Minute) }
		want, sent := slices.Repeat([]bool{true}, minutes), make([]wire.RolloutRule, 1+die.IntN(2))
		for i := range sent {
			for range 1 + die.IntN(2) {
				sent[i].Windows = append(sent[i].Windows, windowsOf(fmt.Sprintf("%s %02d:%02d %s %s", oneOf(die, "daily", "daily", "Sun", "Sat,Sun", "Mon,Fri"),
					oneOf(die, 0, 1, 2, 2, 3, 23), 15*die.IntN(4), oneOf(die, "10m", "1h", "4h", "23h", "24h", "50h"), oneOf(die, season[0], season[0], oneOf(die, changes...)[0]))).Windows...)
			}
			if begins := die.IntN(minutes); die.IntN(3) == 0 {
				sent[i] = frozen(sent[i], at(begins), at(begins+1+die.IntN(2000)))
			}
			for minute, open := range openMinutes(sent[i], from, minutes) {
				want[minute] = want[minute] && open
			}
		}

		rules, got := compiled(t, sent...), make([]bool, minutes)
		for _, opening := range rules.Openings(from, 30) {
			for minute := int(opening.From.Sub(from).Minutes()); minute < minutes && (opening.Until.IsZero() || at(minute).Before(opening.Until)); minute++ {
				got[minute] = true
			}
		}
		for minute := range want {
			edge := minute == 0 || minute == minutes-1 || want[minute-1] != want[minute+1]
			if got[minute] != want[minute] || edge && (rules.closedBy(at(minute)) == nil) != want[minute] {
				t.Fatalf("seed %d: at %s, open should be %t under %+v", seed, at(minute), want[minute], sent)
			}
		}
	}
}
