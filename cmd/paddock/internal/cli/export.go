package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/paddock/paddock/internal/document"
)

type exportCommand struct {
	Dir       string `placeholder:"FOLDER" help:"Write each config to FOLDER/NAMESPACE/NAME.yaml."`
	Overwrite bool   `help:"With --dir, replace files that hold something else."`
	filterFlags
}

func (c *exportCommand) Run(s *session) error {
	if c.Overwrite && c.Dir == "" {
		return failf(exitUsage, "--overwrite goes with --dir.")
	}
	manifests, err := s.api.Export(s.ctx, c.filter(s))
	switch {
	case err != nil:
		return err
	case c.Dir != "":
		return c.writeFiles(s, manifests)
	}
	_, err = s.out.Write(manifests)
	return err
}

type exportedFile struct {
	path string
	text []byte
}

// filesOf reads one manifest at a time, since an export may hold more than one file can.
func filesOf(dir string, manifests []byte) (files []exportedFile, _ error) {
	for text := range bytes.SplitAfterSeq(manifests, []byte("\n---\n")) {
		documents, _, err := document.ReadAll(text)
		if err != nil {
			return nil, failf(exitTrouble, "The server's export cannot be read: %v", err)
		}
		for _, doc := range documents {
			manifest := &source{Document: doc}
			id := manifest.identity()
			path := filepath.Join(id.namespace, id.name+".yaml")
			if !filepath.IsLocal(path) {
				return nil, failf(exitTrouble, "%q cannot name a file.", path)
			}
			text, err := encode(manifest)
			if err != nil {
				return nil, err
			}
			files = append(files, exportedFile{filepath.Join(dir, path), text})
		}
	}
	return files, nil
}

// writeFiles writes none if one is in the way, since that may hold comments or the secrets that an export masks.
func (c *exportCommand) writeFiles(s *session, manifests []byte) error {
	files, err := filesOf(c.Dir, manifests)
	if err != nil {
		return err
	}
	var inTheWay []note
	for _, file := range files {
		switch old, err := os.ReadFile(file.path); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return failf(exitTrouble, "%s cannot be written: %v.", file.path, bareCause(err))
		case err == nil && !c.Overwrite && !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), file.text):
			inTheWay = append(inTheWay, note{Severity: severityError, File: file.path, Detail: "This file holds something else."})
		}
	}
	if len(inTheWay) > 0 {
		return &failure{code: exitConflict, message: "Nothing was written. --overwrite replaces these files.", notes: inTheWay}
	}
	for _, file := range files {
		err := os.MkdirAll(filepath.Dir(file.path), 0o777)
		if err == nil {
			err = os.WriteFile(file.path, file.text, 0o666)
		}
		if err != nil {
			return failf(exitTrouble, "%s cannot be written: %v.", file.path, bareCause(err))
		}
		s.out.line("%s", file.path)
	}
	if len(files) == 0 {
		s.log.line("Nothing found.")
	}
	return nil
}
