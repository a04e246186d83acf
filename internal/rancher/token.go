package rancher

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tokenFileTTL lets a rotation take effect while the old token is still valid.
const tokenFileTTL = 10 * time.Second

// tokenSource holds the token, and follows its file if it has one.
type tokenSource struct {
	file string

	mu     sync.Mutex
	token  string
	readAt time.Time
}

func newTokenSource(token, file string) (*tokenSource, error) {
	var err error
	switch {
	case token != "" && file != "":
		err = errors.New("both a Rancher token and a token file are set: keep one of them")
	case file != "":
		token, err = readToken(file)
	default:
		token, err = parseToken([]byte(token))
	}
	if err != nil {
		return nil, err
	}
	return &tokenSource{file: file, token: token, readAt: time.Now()}, nil
}

// get gives the token as it was at most maxAge ago. A file that is missing or empty is taken
// to be in mid-rotation, and the last token stays in use.
func (s *tokenSource) get(maxAge time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != "" && time.Since(s.readAt) >= maxAge {
		s.readAt = time.Now()
		if token, err := readToken(s.file); err == nil {
			s.token = token
		}
	}
	return s.token
}

func readToken(file string) (string, error) {
	data, err := os.ReadFile(file)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err // the path may be a token, put in the wrong setting
	}
	if err != nil {
		return "", fmt.Errorf("the Rancher token file cannot be read: %w", err)
	}
	return parseToken(data)
}

func parseToken(data []byte) (string, error) {
	token := strings.TrimSpace(string(decodeText(data)))
	if token == "" {
		return "", errors.New("the Rancher token is empty: create an API key in Rancher and give its bearer token")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the Rancher token holds a blank, a second line or a character outside ASCII: give only the token, such as token-abcde:secret")
	}
	return token, nil
}

// decodeText turns a file with any byte order mark into plain UTF-8. Bad bytes become U+FFFD.
func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text
}
