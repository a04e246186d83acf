package demo

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
)

// stage serves the page on which a visitor plays Rancher's part.
type stage struct {
	url     string
	server  *http.Server
	rancher *sandbox.Rancher
	catalog *drivers.Catalog
	tour    tour
	console string

	mu   sync.Mutex
	down bool
	// done says what the last post did, until a page has shown it.
	done string
}

const maxForm = 64 << 10

// startStage listens on loopback whatever Paddock does, since the page has no sign-in. Its path
// cannot be guessed, which keeps out other users of the machine and sites that rebind a name.
func startStage(rancher *sandbox.Rancher, tour tour, publicURL, serverURL string) (*stage, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	prefix := "/rancher-" + strings.ToLower(rand.Text())
	s := &stage{
		url: "http://" + listener.Addr().String() + prefix + "/", rancher: rancher, tour: tour,
		catalog: drivers.NewCatalog(nil), console: cmp.Or(publicURL, serverURL),
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+prefix+"/{$}", func(w http.ResponseWriter, r *http.Request) { s.showPage(w, r.URL.Query(), nil) })
	routes.HandleFunc("GET "+prefix+"/pools", s.showPools)
	routes.HandleFunc("GET "+prefix+"/stage.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "page/stage.css") })
	routes.Handle("POST "+prefix+"/edit", s.action(s.edit))
	routes.Handle("POST "+prefix+"/image", s.action(s.setImage))
	routes.Handle("POST "+prefix+"/outage", s.action(s.setOutage))
	s.server = &http.Server{Handler: guarded(routes), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

func (s *stage) close() { _ = s.server.Close() }

func guarded(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxForm))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; frame-src 'self'; form-action 'self'; frame-ancestors 'self'")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// action runs one post at a time. Each gives a sentence that says what it did.
func (s *stage) action(do func(url.Values) (string, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := r.ParseForm()
		if err == nil {
			s.mu.Lock()
			s.done, err = do(r.PostForm)
			s.mu.Unlock()
		}
		if err != nil {
			s.showPage(w, r.PostForm, err)
			return
		}
		http.Redirect(w, r, "./?"+url.Values{"config": r.PostForm["config"]}.Encode(), http.StatusSeeOther)
	})
}

func (s *stage) edit(form url.Values) (string, error) {
	configs, err := s.configs()
	if err != nil {
		return "", err
	}
	chosen := slices.IndexFunc(configs, func(c config) bool { return c.Key() == form.Get("config") })
	if chosen < 0 {
		return "", fmt.Errorf("there is no config %q in Rancher: choose one from the list", form.Get("config"))
	}
	c, name, value := configs[chosen], form.Get("field"), strings.TrimSpace(form.Get("value"))
	if !slices.ContainsFunc(c.Fields, func(f field) bool { return f.Name == name }) {
		return "", fmt.Errorf("%s has no field %q that this page can edit: choose one from the list", c.Name, name)
	}
	if _, err := s.rancher.Patch(c.Kind, c.Namespace, c.Name, sandbox.Object{name: value}); err != nil {
		return "", err
	}
	return fmt.Sprintf("In Rancher, %s of %s is now %q. Paddock was not asked.", name, c.Name, value), nil
}

// image is a value of one of the fields that name a machine's image.
type image struct{ Field, Value string }

var effects = map[sandbox.Outcome]string{
	sandbox.Refuse: "are refused by the cloud",
	sandbox.Hang:   "hang and never join",
	sandbox.Sicken: "join, and sicken " + pace.Sicken.String() + " later",
	"":             "work",
}

func breakage(of image, outcome sandbox.Outcome) sandbox.CloudRule {
	words := fmt.Sprintf("Error creating machine: the image %q was not found", of.Value)
	if of.Field == "ami" {
		words = fmt.Sprintf("Error launching instance: InvalidAMIID.NotFound: The image id '[%s]' does not exist", of.Value)
	}
	return sandbox.CloudRule{Field: of.Field, Value: of.Value, Outcome: outcome, Message: words}
}

// setImage breaks an image or, given no outcome, mends it.
func (s *stage) setImage(form url.Values) (string, error) {
	chosen, outcome := image{form.Get("imageField"), strings.TrimSpace(form.Get("image"))}, sandbox.Outcome(form.Get("outcome"))
	switch {
	case !slices.Contains(s.imageFields(), chosen.Field):
		return "", fmt.Errorf("%q is not a field that names an image: choose one from the list", chosen.Field)
	case chosen.Value == "":
		return "", errors.New("the image is missing: type its name, such as " + newerImage)
	case effects[outcome] == "":
		return "", fmt.Errorf("an image cannot %q: choose refuse, hang or sicken", outcome)
	}
	rules := slices.DeleteFunc(s.rancher.Cloud(), func(rule sandbox.CloudRule) bool { return image{rule.Field, rule.Value} == chosen })
	if outcome == "" {
		s.rancher.SetCloud(rules...)
		return fmt.Sprintf("VMs with %s work again, and those that hung or sickened have recovered.", chosen.Value), s.revive(chosen)
	}
	s.rancher.SetCloud(append(rules, breakage(chosen, outcome))...)
	return fmt.Sprintf("New VMs with %s %s. Those that run already are not touched.", chosen.Value, effects[outcome]), nil
}

// revive heals or replaces the machines that an image has spoilt, which Rancher would leave for ever.
func (s *stage) revive(mended image) error {
	pools, err := s.rancher.Truths()
	for _, pool := range pools {
		for _, machine := range pool.Machines {
			switch {
			case machine.Values[mended.Field] != mended.Value || machine.Phase == "Deleting":
			case machine.Hung:
				err = errors.Join(err, s.rancher.DeleteMachine(pool.Namespace, machine.Name))
			case machine.Health != "":
				err = errors.Join(err, s.rancher.SetNodeHealth(pool.Namespace, machine.Name, sandbox.NodeWell))
			}
		}
	}
	return err
}

func (s *stage) setOutage(form url.Values) (string, error) {
	if s.down = form.Get("rancher") == "down"; !s.down {
		s.rancher.SetFault(sandbox.Healthy)
		return "Rancher is up. Paddock catches up within seconds.", nil
	}
	s.rancher.SetFault(sandbox.Down)
	s.rancher.CutWatches()
	return "Rancher is down. Paddock keeps what you send it until Rancher is back.", nil
}
