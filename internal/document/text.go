package document

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText gives the content of a plain text file, such as one that holds a token.
func ReadText(data []byte) (string, error) {
	text, err := decodeText(data)
	if err != nil {
		return "", err
	}
	return string(text), nil
}

// decodeText gives a file's content as UTF-8 without a byte order mark.
func decodeText(data []byte) ([]byte, *Error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &Error{Detail: "the text cannot be decoded: save the file as UTF-8"}
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return nil, &Error{Line: lineAt(text, at), Detail: "the text holds a NUL byte, as binary files, UTF-32 and " +
			"UTF-16 without a byte order mark do: save the file as UTF-8"}
	}
	// The decoder turns broken UTF-16 into U+FFFD, which only valid UTF-8 may hold.
	if at := bytes.IndexRune(text, utf8.RuneError); at >= 0 && !utf8.Valid(data) {
		return nil, &Error{Line: lineAt(text, at), Detail: "the text is not valid UTF-8 or UTF-16; it may be in a " +
			"code page such as Windows-1252: save the file as UTF-8"}
	}
	return text, nil
}

// opening is enough of a text to tell its style by.
func opening(text []byte) []byte { return text[:min(len(text), 4<<10)] }

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:offset], []byte("\n"))
}
