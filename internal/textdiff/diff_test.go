package textdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/internal/textdiff"
)

func TestLinesShowWhatChanged(t *testing.T) {
	signs := map[textdiff.Kind]string{textdiff.Kept: "=", textdiff.Removed: "-", textdiff.Added: "+"}
	for _, c := range []struct{ before, after, want string }{
		{"", "", ""},
		{"", "a\n", "+a"},
		{"a", "", "-a"},
		{"a\nb\nc\n", "a\nB\nc\n", "=a -b +B =c"},
		{"a", "a\nb", "=a +b"},
		{"a", "a\n", "=a +"},
		{"a\r\n", "a\n", "-a\r +a"},
		{"a\n\n\nb\n", "A\n\n\nB\n", "-a +A = = -b +B"},
	} {
		var got []string
		for _, line := range textdiff.Lines(c.before, c.after) {
			got = append(got, signs[line.Kind]+line.Text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

// drawLines draws from few lines, since repeats are what a diff finds hard.
func drawLines(t *rapid.T, least, most int) []string {
	return rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "c", "d", "é\r"}), least, most).Draw(t, "lines")
}

func TestLinesHoldBothTexts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.SampledFrom([]int{0, 0, 90, 400}).Draw(t, "least")
		before, after := strings.Join(drawLines(t, least, 500), "\n")+"\n", strings.Join(drawLines(t, least, 500), "\n")+"\n"
		var from, to strings.Builder
		for _, line := range textdiff.Lines(before, after) {
			if line.Kind != textdiff.Added {
				from.WriteString(line.Text + "\n")
			}
			if line.Kind != textdiff.Removed {
				to.WriteString(line.Text + "\n")
			}
		}
		if from.String() != before || to.String() != after {
			t.Fatalf("got %q and %q", from.String(), to.String())
		}
	})
}

func numbered(count int, text func(i int) string) string {
	var lines strings.Builder
	for i := range count {
		lines.WriteString(text(i) + "\n")
	}
	return lines.String()
}

func TestThousandsOfEditsAreEachShown(t *testing.T) {
	before := numbered(20000, func(i int) string { return fmt.Sprint(i) })
	counts := map[textdiff.Kind]int{}
	for _, line := range textdiff.Lines(before, strings.ReplaceAll(before, "7\n", "seven\n")) {
		counts[line.Kind]++
	}
	if counts[textdiff.Kept] != 18000 || counts[textdiff.Removed] != 2000 || counts[textdiff.Added] != 2000 {
		t.Errorf("got %v", counts)
	}
}

func BenchmarkLines(b *testing.B) {
	const count = 400000
	for name, texts := range map[string][2]func(int) string{
		"reversed": {func(i int) string { return fmt.Sprint(i) }, func(i int) string { return fmt.Sprint(count - i) }},
		"periodic": {func(i int) string { return fmt.Sprint(i % 2) }, func(i int) string { return fmt.Sprint(i % 3) }},
		"runs":     {func(i int) string { return fmt.Sprint(min(i%4001, 1)) }, func(i int) string { return fmt.Sprint(min(i%9001, 1)) }},
	} {
		before, after := numbered(count, texts[0]), numbered(count, texts[1])
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				textdiff.Lines(before, after)
			}
		})
	}
}
