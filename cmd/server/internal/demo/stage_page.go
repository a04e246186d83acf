package demo

import (
	"cmp"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/paddock/paddock/internal/sandbox"
)

//go:embed page
var pageFiles embed.FS

var pages = template.Must(template.ParseFS(pageFiles, "page/*.html"))

type configID struct{ Kind, Namespace, Name string }

// Key stands for the config in a form.
func (id configID) Key() string { return id.Kind + "/" + id.Namespace + "/" + id.Name }

// config is a machine config in Rancher, with the fields that the page may show and edit.
type config struct {
	configID
	Fields []field
}

type field struct{ Name, Value string }

// configs leaves out secrets and user data, and the fields that are not plain text.
func (s *stage) configs() (configs []config, err error) {
	for _, driver := range s.catalog.All() {
		objects, err := s.rancher.List(driver.Kind, "")
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			metadata := object["metadata"].(sandbox.Object)
			c := config{configID: configID{driver.Kind, metadata["namespace"].(string), metadata["name"].(string)}}
			for _, f := range driver.Fields {
				if value, isText := object[f.Rancher].(string); isText && !f.Sensitive() {
					c.Fields = append(c.Fields, field{f.Rancher, value})
				}
			}
			configs = append(configs, c)
		}
	}
	slices.SortFunc(configs, func(a, b config) int { return cmp.Compare(a.Name, b.Name) })
	return configs, nil
}

// imageFields are those of the clouds on which the teams run.
func (s *stage) imageFields() (names []string) {
	for _, driver := range s.catalog.All() {
		for _, f := range driver.Fields {
			if f.Image && slices.ContainsFunc(teams, func(t team) bool { return t.driver == driver.Name }) {
				names = append(names, f.Rancher)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type imageRow struct {
	image
	Machines int
	Outcome  sandbox.Outcome
}

// Effect says what becomes of new VMs.
func (row imageRow) Effect() string { return effects[row.Outcome] }

// images lists those that machines have, those that are broken, and the two that the demo offers.
func (s *stage) images(pools []sandbox.Truth) (rows []imageRow) {
	machines, outcomes := map[image]int{{"ami", brokenImage}: 0, {"ami", newerImage}: 0}, map[image]sandbox.Outcome{}
	for _, rule := range s.rancher.Cloud() {
		broken := image{rule.Field, rule.Value}
		machines[broken], outcomes[broken] = 0, rule.Outcome
	}
	for _, name := range s.imageFields() {
		for _, pool := range pools {
			for _, machine := range pool.Machines {
				if value, _ := machine.Values[name].(string); value != "" {
					machines[image{name, value}]++
				}
			}
		}
	}
	for _, i := range slices.SortedFunc(maps.Keys(machines), func(a, b image) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Value, b.Value))
	}) {
		rows = append(rows, imageRow{i, machines[i], outcomes[i]})
	}
	return rows
}

type stageView struct {
	Console, BrokenImage string
	Tour                 tour
	Down                 bool
	Done                 string
	Fault                error
	// Sent keeps what was typed into a form that was refused.
	Sent        url.Values
	Configs     []config
	Chosen      config
	Images      []imageRow
	ImageFields []string
}

func (s *stage) showPage(w http.ResponseWriter, sent url.Values, fault error) {
	configs, configsErr := s.configs()
	pools, poolsErr := s.rancher.Truths()
	if err := cmp.Or(configsErr, poolsErr); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	view := stageView{
		Console: s.console, BrokenImage: brokenImage, Tour: s.tour, Fault: fault, Sent: sent,
		Configs: configs, Images: s.images(pools), ImageFields: s.imageFields(),
	}
	s.mu.Lock()
	view.Down, view.Done, s.done = s.down, s.done, ""
	s.mu.Unlock()
	if len(configs) > 0 {
		wanted := cmp.Or(sent.Get("config"), s.tour.Drifting.Key())
		view.Chosen = configs[max(slices.IndexFunc(configs, func(c config) bool { return c.Key() == wanted }), 0)]
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if fault != nil {
		view.Done = ""
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	_ = pages.ExecuteTemplate(w, "stage.html", view) // it fails only if the browser has left
}

// showPools serves a frame that reloads itself, so that the forms around it keep what is typed.
func (s *stage) showPools(w http.ResponseWriter, _ *http.Request) {
	pools, err := s.rancher.Truths()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	total := len(pools)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pages.ExecuteTemplate(w, "pools.html", map[string]any{
		"Total": total, "Moving": slices.DeleteFunc(pools, func(pool sandbox.Truth) bool { return pool.Settled }),
	})
}
