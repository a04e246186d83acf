package form

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/paddock/paddock/drivers"
)

// Widget is the kind of control that an input is drawn as.
type Widget string

// The widgets.
const (
	Line   Widget = "line"
	Editor Widget = "editor"
	Select Widget = "select"
	Switch Widget = "switch"
	Rows   Widget = "rows"
	Secret Widget = "secret"
)

// Choice says what becomes of a secret. Its text counts only with Replace, so a password manager
// that fills it in changes nothing.
type Choice string

// The choices.
const (
	Keep    Choice = "keep"
	Replace Choice = "replace"
	Remove  Choice = "remove"
)

// Input edits one value.
type Input struct {
	drivers.Field
	// Path is where the value goes in a document.
	Path []string
	// Table makes rows of the value. Left nil, it follows from the Field.
	Table *Table
	// Captions word some of the Allowed values, and under "" the lack of one.
	Captions map[string]string
	Locked   bool
	// LockedKeys are the rows of a Map that cannot change.
	LockedKeys []string
	// Idle says when the input would apply, if it does not now.
	Idle string
	// Redact, unless nil, masks the secret parts of a text. The whole then waits in the State.
	Redact func(string) string

	Widget Widget
	Text   string
	Choice Choice
	Rows   []Row
	// Blank asks for "", which unlike no value lets the cloud credential's through.
	Blank            bool
	Conflict         *Conflict
	Errors, Warnings []string

	// shown is the value that the page was drawn with, and value the one that it holds now.
	stored, shown, value drivers.Value
	unread, readable     bool
}

// Key names the input in a page and in Values.
func (in *Input) Key() string { return strings.Join(in.Path, ".") }

// Value is what the input holds. For a secret it may be the secret itself.
func (in *Input) Value() drivers.Value { return in.value }

// Stored is the value that the form began from, with a secret masked.
func (in *Input) Stored() drivers.Value { return in.stored }

// Changed reports whether the value differs from the stored one.
func (in *Input) Changed() bool { return !in.value.Equal(in.stored) }

// Held reports whether a secret has been typed, and waits in the form's State.
func (in *Input) Held() bool { return in.Widget == Secret && in.Changed() && in.value.IsSet() }

// Hidden reports whether the input neither applies nor has anything to show.
func (in *Input) Hidden() bool {
	return in.Idle != "" && in.value.IsEmpty() && in.Conflict == nil && len(in.Errors)+len(in.Warnings) == 0
}

// Multiline reports whether the value is a file's text.
func (in *Input) Multiline() bool {
	return in.Control == drivers.ControlMultiline || in.Control == drivers.ControlJSON || in.Widget == Secret && in.Type == drivers.TypeList
}

// MayBeBlank reports whether "" means something other than the default.
func (in *Input) MayBeBlank() bool {
	return in.Credential && !in.Required && !in.Default.IsEmpty() && (in.Widget == Line || in.Widget == Select)
}

// Options gives a select's values, among them the present one even if the driver does not know it.
func (in *Input) Options() []string {
	return withValue(withValue(in.Allowed, asSent(in.shown.String())), in.Text)
}

func withValue(options []string, value string) []string {
	if value == "" || slices.Contains(options, value) {
		return options
	}
	return append(slices.Clone(options), value)
}

func (in *Input) show(stored, shown drivers.Value) {
	in.stored, in.shown, in.value = stored, shown, shown
	if in.Table == nil {
		in.Table = tableOf(&in.Field)
	}
	in.Widget = in.widget()
	switch in.Widget {
	case Secret:
		switch {
		case in.Held(), in.Required && stored.IsEmpty():
			in.Choice = Replace
		case in.Changed():
			in.Choice = Remove
		default:
			in.Choice = Keep
		}
	case Switch:
		if in.isOn(shown) {
			in.Text = "true"
		}
	case Rows:
		in.showRows()
	default:
		in.Text, in.Blank = asSent(shown.String()), in.isBlank(shown)
		in.redact()
	}
}

func (in *Input) isOn(value drivers.Value) bool {
	return value.Bool() || !value.IsSet() && in.Default.Bool()
}

func (in *Input) isBlank(value drivers.Value) bool {
	return in.MayBeBlank() && value.Equal(drivers.Text(""))
}

func (in *Input) redact() {
	if in.Redact != nil {
		in.Text = in.Redact(in.Text)
	}
}

func (in *Input) widget() Widget {
	switch {
	case in.Secret, in.UserData && drivers.IsMasked(in.stored) && !in.readable:
		return Secret
	case in.Type == drivers.TypeBoolean:
		return Switch
	case in.Table != nil:
		if _, ok := in.Table.split(in.shown); ok {
			return Rows
		}
		return Editor // so that a value which rows cannot hold can still be mended
	case in.Multiline(), hasLineEnd(in.shown.String()): // a one-line input would drop the line ends
		return Editor
	case len(in.Allowed) > 0 && !in.Open:
		return Select
	default:
		return Line
	}
}

func (in *Input) read(posted url.Values) {
	// A switch sends "" from a hidden input, and then "true" if it is on.
	sent := posted[in.Key()]
	text := lineFeeds(sent[len(sent)-1])
	switch in.Widget {
	case Secret:
		in.readSecret(Choice(posted.Get(in.Key()+":choice")), text)
	case Switch:
		in.readSwitch(text)
	case Rows:
		in.readRows(posted)
	default:
		in.readText(text, posted.Has(in.Key()+":blank") && in.MayBeBlank())
	}
	for _, text := range append([]string{in.value.String()}, in.value.Items()...) {
		if !in.value.Equal(in.shown) && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			in.refuse("This holds a NUL or is not UTF-8, as happens when a binary file is pasted. Type or paste plain text.")
		}
	}
}

// readSwitch, like readText, gives back the stored value itself once an earlier change is undone.
func (in *Input) readSwitch(text string) {
	if text == in.Text {
		return
	}
	in.Text, in.value = text, drivers.Flag(text != "")
	if in.value.Bool() == in.isOn(in.stored) {
		in.value = in.stored
	}
}

func (in *Input) readText(text string, blank bool) {
	if text == in.Text && blank == in.Blank {
		return
	}
	in.Text, in.Blank = text, blank
	switch {
	case blank && text != "":
		in.refuse("Either give a value or take the cloud credential's, not both.")
	case text == asSent(in.stored.String()) && blank == in.isBlank(in.stored):
		in.value = in.stored
	case text == "" && !blank:
		in.value = drivers.Value{}
	default:
		in.value = drivers.Text(withLineEndsOf(in.shown.String(), text))
		in.warnOfBlanks(text)
		in.redact()
	}
}

func (in *Input) readSecret(choice Choice, text string) {
	switch in.Choice = choice; {
	case choice == Remove:
		in.value = drivers.Value{}
	case choice != Replace:
		in.Choice, in.value = Keep, in.stored
	case text != "" && in.Type == drivers.TypeList:
		in.value = drivers.List(strings.Split(strings.TrimRight(text, "\n"), "\n")...)
	case text != "":
		in.value = drivers.Text(text)
		in.warnOfBlanks(text)
	case in.Held():
	case !in.stored.IsEmpty():
		in.refuse("Type the new value, or choose Keep.")
	case !in.Required:
		in.refuse("Type a value, or choose Not set.")
	}
}

// warnOfBlanks only warns, because values are stored exactly as they are typed.
func (in *Input) warnOfBlanks(text string) {
	if !in.Multiline() && !hasLineEnd(text) && strings.TrimSpace(text) != text {
		in.Warnings = appendNew(in.Warnings, "This starts or ends with a space, which is stored too. Remove it unless you mean it.")
	}
}

func (in *Input) refuse(detail string) {
	in.Errors, in.unread, in.value = appendNew(in.Errors, detail), true, in.shown
}
