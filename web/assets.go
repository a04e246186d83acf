package web

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"github.com/go-chi/chi/v5"
)

// Go asks the system for types, and Windows may give scripts one that browsers refuse to run.
var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

type asset struct {
	content []byte
	// version changes with the content, so that browsers may keep a file for good.
	version string
}

// assets holds the static files, and the styles joined in order of name as paddock.css.
var assets = sync.OnceValue(func() map[string]asset {
	all := map[string]asset{}
	static, _ := fs.Glob(files, "static/*") // the patterns are well formed
	styles, _ := fs.Glob(files, "styles/*")
	for _, name := range append(static, styles...) {
		content, _ := files.ReadFile(name) // it is embedded
		if name = path.Base(name); path.Ext(name) == ".css" {
			name = "paddock.css"
		}
		content = append(all[name].content, content...)
		all[name] = asset{content, fmt.Sprintf("%.6x", sha256.Sum256(content))}
	}
	return all
})

func assetPath(name string) string { return "/static/" + name + "?v=" + assets()[name].version }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := chi.URLParam(r, "name")
	file, found := assets()[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "max-age=3600")
	if r.URL.Query().Get("v") == file.version {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	_, _ = w.Write(file.content) // the browser has gone
}
