// Package web serves the pages. Like the API's routes, each reads a request, calls a service as
// the signed-in caller and shows the answer, so no rule is enforced here alone.
package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/credential"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/policy"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/machineconfig"
)

// Options are what the pages need.
type Options struct {
	Configs  *machineconfig.Service
	Fleet    *fleet.Service
	Changes  *change.Service
	Audit    *core.Audit
	Surveyor *rancher.Surveyor
	Access   *access.Service
	Rules    *policy.Book
	Webhooks *webhook.Service

	Credentials *credential.Service
	// Keys seal what a form carries from one request to the next.
	Keys *seal.Keyring
	// Shelf keeps what was typed, for when the browser goes back.
	Shelf Shelf
	// PublicURL is where browsers reach Paddock, without a slash at its end.
	PublicURL string
	// Simulated says that Rancher is the demo's simulator.
	Simulated bool
	Version   string
}

type site struct {
	Options
	pages   templates
	origins *http.CrossOriginProtection
	secure  bool
	kinds   []*adminKind
	// imports bounds the memory that large files take while they are read.
	imports chan struct{}
}

// Mount adds the pages to a router, and answers every path that nothing else does.
func Mount(router chi.Router, options Options) error {
	pages, err := parseTemplates()
	if err != nil {
		return err
	}
	public, err := url.Parse(strings.ToLower(options.PublicURL))
	if err != nil {
		return err
	}
	s := &site{
		Options: options, pages: pages, origins: http.NewCrossOriginProtection(), secure: public.Scheme == "https",
		kinds: adminKinds(options), imports: make(chan struct{}, 2),
	}
	// A proxy may pass on another Host than the browser's.
	if err := s.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return err
	}
	s.route(router)
	return nil
}

func (s *site) route(router chi.Router) {
	router.Get("/static/{name}", serveAsset)
	router.Get("/sign-in", s.open(showSignIn))
	router.Post("/sign-in", s.open(posted(signIn)))
	router.Get(signInLinkPath, s.open(signInByLink))
	router.Get("/sign-in/provider", s.open(beginOIDC))
	router.Get(access.CallbackPath, s.open(finishOIDC))
	router.Post("/sign-out", s.open(posted(signOut)))
	router.Post("/theme", s.open(posted(setTheme)))

	get := func(path string, show handler) { router.Get(path, s.open(signedIn(show))) }
	post := func(path string, submit handler) { router.Post(path, s.open(signedIn(posted(submit)))) }
	page := func(path string, show, submit handler) { get(path, show); post(path, submit) }

	get("/", showList)
	get("/new", showChoices)
	page("/new/{driver}", showCreate, submitCreate)

	const config = "/configs/{namespace}/{name}"
	get(config, configTab("overview", fillOverview))
	get(config+"/history", configTab("history", fillHistory))
	get(config+"/events", configTab("events", fillEvents))
	page(config+"/edit", showEdit, submitEdit)
	post(config+"/suspend", suspend)
	post(config+"/retry", retry)
	for _, action := range actions {
		page(config+"/"+action.slug, action.show, action.submit)
	}

	get("/fleet", showFleet)
	get("/pools/{namespace}/{cluster}/{pool}", showPool)

	get("/changes", showChanges)
	page(proposePath, showProposal, submitProposal)
	page("/changes/{id}", changeTab("overview", nil), submitCommand)
	get("/changes/{id}/steps", changeTab("steps", fillSteps))
	get("/changes/{id}/steps/{number}", changeTab("step", fillStep))
	page("/changes/{id}/undo", showUndo, submitUndo)
	for _, verdict := range verdicts {
		page("/changes/{id}/"+verdict.slug, verdict.serve, verdict.serve)
	}

	get("/credentials", showCredentials)
	page("/credentials/{name}", showCredential, submitCredential)

	get("/import", showImport)
	get("/import/applied", showApplied)
	router.Post("/import", s.open(signedIn(submitImport)))
	page("/adopt", showAdopt, submitAdopt)
	get("/audit", showAudit)

	get("/admin", admin(func(v *visit) error { return v.redirect("/admin/tokens") }))
	for _, kind := range s.kinds {
		get(kind.Path(), admin(kind.showList))
		page(kind.Path()+"/new", admin(kind.showForm), admin(kind.submitForm))
		page(kind.Path()+"/{name}/delete", admin(kind.showDelete), admin(kind.submitDelete))
		if kind.load != nil {
			page(kind.Path()+"/{name}/edit", admin(kind.showForm), admin(kind.submitForm))
		}
	}
	page("/admin/subscriptions/{name}/deliveries", admin(showDeliveries), admin(submitDelivery))

	router.NotFound(s.open(func(v *visit) error {
		v.caller, _ = s.Access.Sessions.Caller(v.r) // only for the navigation
		return core.Errorf(wire.CodeNotFound, "There is no page at this address.")
	}))
}
