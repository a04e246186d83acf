package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// screen is standard output or standard error. All output goes through one, so no text from a
// server or a file can steer the terminal. Each write must hold whole characters.
type screen struct {
	w   io.Writer
	err error
	// statusWidth is the width of the passing line that is being shown.
	statusWidth int
	// beside is the other screen of the terminal, whose passing line a write ends too.
	beside *screen
}

func (s *screen) Write(text []byte) (int, error) {
	if s.status(""); s.beside != nil {
		s.beside.status("")
	}
	s.raw(escape(string(text), "\n\t"))
	return len(text), nil
}

func (s *screen) raw(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.w, text)
	}
}

// line prints exactly one line, whatever its arguments hold.
func (s *screen) line(format string, args ...any) {
	_, _ = io.WriteString(s, oneLine(fmt.Sprintf(format, args...))+"\n")
}

// width is 0 where the screen is no terminal.
func (s *screen) width() int {
	file, ok := s.w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// status shows a line on a terminal until the next write.
func (s *screen) status(text string) {
	if s.statusWidth > 0 {
		s.raw("\r" + strings.Repeat(" ", s.statusWidth) + "\r")
		s.statusWidth = 0
	}
	if text != "" && s.width() > 0 {
		text = clip(oneLine(text), s.width()-1)
		s.raw(text)
		s.statusWidth = utf8.RuneCountInString(text)
	}
}

// escape spells out the characters that a terminal would act on. The spelling is also that of
// JSON and of quoted YAML, the only places where those formats hold such characters.
func escape(text, keep string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		acts := unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if acts && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

var lineEscaper = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

func oneLine(text string) string { return escape(lineEscaper.Replace(text), "") }

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width && width > 0 {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// wrap prints prose within the screen's width.
func (s *screen) wrap(text string) {
	width := 100
	if s.width() > 0 {
		width = min(width, s.width()-1)
	}
	line := ""
	for _, word := range strings.Fields(text) {
		if line != "" && utf8.RuneCountInString(line+word) > width {
			s.line("%s", strings.TrimRight(line, " "))
			line = ""
		}
		line += word + " "
	}
	if line != "" {
		s.line("%s", strings.TrimRight(line, " "))
	}
}

// table keeps its columns' widths, so that rows printed later line up with the first.
type table struct {
	screen *screen
	indent string
	widths []int
}

func (t *table) print(rows ...[]string) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(t.widths) {
				t.widths = append(t.widths, 0)
			}
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(oneLine(cell)))
		}
	}
	for _, row := range rows {
		line := t.indent
		for i, cell := range row {
			line += fmt.Sprintf("%-*s", t.widths[i]+3, oneLine(cell))
		}
		t.screen.line("%s", strings.TrimRight(line, " "))
	}
}

func (s *screen) table(indent string, rows ...[]string) {
	(&table{screen: s, indent: indent}).print(rows...)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
