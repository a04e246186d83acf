package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/document"
)

func isURL(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// shownURL leaves out the parts of a URL that may hold a credential.
func shownURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "(a malformed URL)"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// shownName is what messages call an argument of -f.
func shownName(name string) string {
	switch {
	case name == "-":
		return "<stdin>"
	case isURL(name):
		return shownURL(name)
	default:
		return name
	}
}

// expand gives the files that a folder or a pattern stands for, in order of name.
func expand(name string, recursive bool) ([]string, error) {
	if name == "-" || isURL(name) {
		return []string{name}, nil
	}
	paths := []string{filepath.Clean(name)}
	if _, err := os.Stat(name); err != nil {
		if !strings.ContainsAny(name, "*?[") {
			return nil, bareCause(err)
		}
		if strings.Contains(name, "**") {
			return nil, errors.New("** is not supported: name the folder, and add -R")
		}
		if paths, err = filepath.Glob(name); err != nil {
			return nil, err
		}
		// As in a shell, * does not match the hidden files that editors leave.
		paths = slices.DeleteFunc(paths, func(path string) bool { return isHidden(path) && !isHidden(name) })
	}
	var files []string
	for _, path := range paths {
		found, err := filesUnder(path, recursive)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, errors.New("this holds or matches no .yaml, .yml or .json file; -R looks in subfolders too")
	}
	return files, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func filesUnder(path string, recursive bool) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (!recursive || isHidden(name)):
			return fs.SkipDir
		case !entry.IsDir() && !isHidden(name) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

// read gives the content of a file, a URL or standard input.
func (s *session) read(name string, limit int64) ([]byte, error) {
	file, err := s.openFile(name)
	if err != nil {
		return nil, bareCause(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("this is larger than %d MiB: give it in smaller parts", limit>>20)
	}
	return data, bareCause(err)
}

func (s *session) openFile(name string) (io.ReadCloser, error) {
	switch {
	case name == "-":
		s.stdinRead = true
		return io.NopCloser(os.Stdin), nil
	case isURL(name):
		return s.download(name)
	default:
		return os.Open(name)
	}
}

// download has an HTTP client of its own, which never sees the token.
func (s *session) download(address string) (io.ReadCloser, error) {
	transport, err := s.connection.transport()
	if err != nil {
		return nil, err
	}
	anonymous := &http.Client{Transport: transport, Timeout: s.connection.RequestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer") // it would hold the query of a signed URL
		switch {
		case len(via) >= 10:
			return errors.New("it redirects without end")
		case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
			return errors.New("it redirects from HTTPS to plain HTTP")
		}
		return nil
	}}
	reply, err := anonymous.Get(address)
	switch {
	case err != nil:
		return nil, err
	case reply.StatusCode != http.StatusOK:
		err = fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	case isWebPage(reply):
		err = errors.New("this is a web page: give the address of the raw file")
	default:
		return reply.Body, nil
	}
	reply.Body.Close()
	return nil, err
}

func isWebPage(reply *http.Response) bool {
	return strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html")
}

// readOne reads a file of one document, such as a patch or a policy.
func (s *session) readOne(name string) (*source, error) { return s.readWith(name, document.ReadOne) }

func (s *session) readWith(name string, parse func([]byte) (*document.Node, error)) (*source, error) {
	data, err := s.read(name, document.MaxApplyBytes)
	if err != nil {
		return nil, unreadable(shownName(name), err)
	}
	return parseOne(shownName(name), data, parse)
}

func parseOne(name string, data []byte, parse func([]byte) (*document.Node, error)) (*source, error) {
	node, err := parse(data)
	if err == nil && node.Kind != document.Map {
		err = &document.Error{Line: node.Line, Detail: "this must be one object, of keys with values"}
	}
	if err != nil {
		return nil, unreadable(name, err)
	}
	return &source{Document: document.Document{Node: node}, file: name}, nil
}
