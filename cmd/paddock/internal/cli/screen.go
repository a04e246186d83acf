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
	// erase takes away the passing lines that are being shown.
	erase string
	// beside is the other screen of the terminal, whose passing lines a write ends too.
	beside *screen
}

func (s *screen) Write(text []byte) (int, error) {
	if s.status(); s.beside != nil {
		s.beside.status()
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

// size is 0 where the screen is no terminal.
func (s *screen) size() (width, height int) {
	file, ok := s.w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0, 0
	}
	if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

func (s *screen) width() int {
	width, _ := s.size()
	return width
}

// status shows lines on a terminal until the next write. One that cannot move its cursor shows only the first.
func (s *screen) status(lines ...string) {
	const noWrap, wrap, upAndClear = "\x1b[?7l", "\x1b[?7h", "\r\x1b[%dA\x1b[J"
	text := s.erase
	if s.erase = ""; len(lines) > 0 && s.width() > 0 {
		width, height := s.size()
		if kind := os.Getenv("TERM"); kind == "" || kind == "dumb" {
			height = 0
		}
		shown := make([]string, min(len(lines), max(1, height-1)))
		for i := range shown {
			shown[i] = clip(oneLine(lines[i]), width-1)
		}
		if len(shown) == 1 {
			text, s.erase = text+shown[0], "\r"+strings.Repeat(" ", utf8.RuneCountInString(shown[0]))+"\r"
		} else {
			// A line of wide characters that wrapped would put the count of lines out.
			text, s.erase = text+noWrap+strings.Join(shown, "\n")+wrap, fmt.Sprintf(upAndClear, len(shown)-1)
		}
	}
	if text != "" {
		s.raw(text)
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

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
