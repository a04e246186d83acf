// Package doctor checks a Rancher before Paddock's first use, and says how to mend each miss.
package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/paddock/paddock/deploy"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/rancher"
)

// Options say what to check.
type Options struct {
	Workspaces []string `name:"workspace" env:"-" placeholder:"NAME" help:"A Fleet workspace that Paddock is to manage. May be repeated. The default is those that its role covers, or else fleet-default."`
	WriteTest  bool     `env:"-" help:"Also make, patch and delete one machine config that no pool uses. Without it, nothing in Rancher is changed."`
}

// expiryNotice is how long before its end a certificate or a token earns a warning.
const expiryNotice = 14 * 24 * time.Hour

// The releases of Rancher whose source Paddock follows.
var oldestRancher, newestRancher = version.MajorMinor(2, 9), version.MajorMinor(2, 15)

type checkup struct {
	Options
	*Report
	client *rancher.Client
	survey rancher.Survey
}

// Run adds its findings to the report as it goes. It ends early only where no later check could be made.
func Run(ctx context.Context, client *rancher.Client, options Options, report *Report) {
	c := &checkup{Options: options, Report: report, client: client}
	if !c.connection(ctx) {
		return
	}
	surveyed := c.surveyRancher(ctx)
	workspaces, err := c.workspaces(ctx, surveyed)
	if err == nil {
		err = c.roles(ctx, workspaces)
	}
	if err != nil {
		c.failWith("Roles", err)
	}
	c.clusterAPI(ctx)
	switch active := c.activeDrivers(); {
	case !c.WriteTest:
		c.add(Skipped, "Write test", "Nothing was written.", "Add --write-test to make, patch and delete one unused config.")
	case len(active) == 0 || len(workspaces) == 0:
		c.add(Failed, "Write test", "It needs a workspace and an active node driver.", "Mend the misses above.")
	default:
		c.writeTest(ctx, active[0], workspaces[0])
	}
}

// connection checks the certificate, the token and the version, which one request shows.
func (c *checkup) connection(ctx context.Context) (usable bool) {
	var certificate atomic.Pointer[x509.Certificate]
	release, err := c.client.Version(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{TLSHandshakeDone: func(state tls.ConnectionState, err error) {
		if err == nil && len(state.PeerCertificates) > 0 {
			certificate.Store(state.PeerCertificates[0])
		}
	}}))
	reason := rancher.ReasonOf(err)
	if err != nil && reason != rancher.Unauthorized && reason != rancher.Forbidden {
		c.failWith("Connection", err)
		return false
	}
	if leaf := certificate.Load(); leaf == nil {
		c.add(Warned, "Certificate", "There is none, so the token and secrets travel unencrypted.", "Use https:// in PADDOCK_RANCHER_URL.")
	} else {
		c.expiring("Certificate", "Trusted", leaf.NotAfter, "Renew Rancher's certificate.")
	}
	if reason == rancher.Unauthorized {
		c.failWith("Token", err)
		return false
	}
	switch expiry, known := c.client.TokenExpiry(ctx); {
	case !known:
		c.add(Passed, "Token", "Accepted. Rancher does not say when it ends.", "")
	case expiry.IsZero():
		c.add(Passed, "Token", "Accepted, and it never ends.", "")
	default:
		c.expiring("Token", "Accepted", expiry, "Make a new API key with No Scope. In PADDOCK_RANCHER_TOKEN_FILE it takes no restart.")
	}
	if err != nil {
		c.add(Failed, "Version", "The token may not read Rancher's version.", "Give Paddock's user the role User-Base.")
	} else {
		c.version(release)
	}
	return true
}

func (c *checkup) expiring(subject, verdict string, end time.Time, fix string) {
	text := fmt.Sprintf("%s, and valid until %s.", verdict, end.UTC().Format(time.DateOnly))
	if time.Until(end) < expiryNotice {
		c.add(Warned, subject, text, fix)
	} else {
		c.add(Passed, subject, text, "")
	}
}

func (c *checkup) version(release string) {
	const try = "Run this with --write-test, and try a change on a cluster that you can spare."
	switch parsed, err := version.ParseGeneric(release); {
	case err != nil:
		c.add(Warned, "Version", fmt.Sprintf("Rancher calls itself %q, which is no release.", release), try)
	case !parsed.AtLeast(oldestRancher):
		c.add(Failed, "Version", "Rancher "+release+" is too old.", fmt.Sprintf("Upgrade it to %s or later.", oldestRancher))
	case parsed.AtLeast(newestRancher.AddMinor(1)):
		c.add(Warned, "Version", fmt.Sprintf("Rancher %s is newer than %s, the last that Paddock follows.", release, newestRancher), try)
	default:
		c.add(Passed, "Version", "Rancher "+release+".", "")
	}
}

func (c *checkup) surveyRancher(ctx context.Context) bool {
	var err error
	if c.survey, err = c.client.Survey(ctx); err != nil {
		c.failWith("Drivers", err)
		return false
	}
	var names []string
	for _, driver := range c.activeDrivers() {
		names = append(names, driver.Name)
	}
	if len(names) == 0 {
		c.add(Failed, "Drivers", "No node driver is active.", "Activate one in Rancher, under Cluster Management, Drivers, Node Drivers.")
	} else {
		c.add(Passed, "Drivers", "Active: "+strings.Join(names, ", ")+".", "")
	}
	return true
}

func (c *checkup) activeDrivers() []*drivers.Driver {
	return slices.DeleteFunc(drivers.NewCatalog(c.survey.Drivers).All(), func(d *drivers.Driver) bool { return d.Inactive || len(c.survey.Drivers) == 0 })
}

// workspaces gives those in which to check the roles.
func (c *checkup) workspaces(ctx context.Context, surveyed bool) ([]string, error) {
	wanted := slices.Clone(c.Workspaces)
	if len(wanted) == 0 {
		for _, name := range c.survey.Workspaces {
			covered, err := c.client.Can(ctx, rancher.Right{Verb: "list", Group: "provisioning.cattle.io", Resource: "clusters", Namespace: name})
			if err != nil {
				return nil, err
			}
			if covered {
				wanted = append(wanted, name)
			}
		}
	}
	if len(wanted) == 0 {
		wanted = []string{workspaceKey}
	}
	if !surveyed {
		return wanted, nil
	}
	var found []string
	for _, name := range wanted {
		if !slices.Contains(c.survey.Workspaces, name) {
			c.add(Failed, "Workspaces", fmt.Sprintf("Rancher has no Fleet workspace %q.", name), "Make it in Rancher, or name one of "+strings.Join(c.survey.Workspaces, ", ")+".")
			continue
		}
		if found = append(found, name); slices.Contains(c.survey.NotBackedUp, name) {
			c.add(Warned, "Workspaces", "rancher-backup would not restore the configs in "+name+".",
				"kubectl --context local label fleetworkspaces.management.cattle.io "+name+" "+rancher.BackupLabel)
		}
	}
	if len(found) > 0 {
		c.add(Passed, "Workspaces", "Checking "+strings.Join(found, ", ")+".", "")
	}
	others := slices.DeleteFunc(slices.Clone(c.survey.Workspaces), func(name string) bool { return slices.Contains(found, name) || name == "fleet-local" })
	if len(others) > 0 && len(c.Workspaces) == 0 {
		c.add(Skipped, "Workspaces", "The role does not cover "+strings.Join(others, ", ")+".", "To manage one, add its key under namespacedRules in deploy/"+deploy.BaseRole+".")
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return found, nil
}

// rank keeps the write test away from Rancher's own workspace, where there is another.
func rank(workspace string) int {
	if workspace == "fleet-local" {
		return 1
	}
	return 0
}

func (c *checkup) clusterAPI(ctx context.Context) {
	switch served, err := c.client.ClusterAPI(ctx); {
	case rancher.ReasonOf(err) == rancher.KindMissing:
		c.add(Failed, "Cluster API", "Rancher serves neither v1beta2 nor v1beta1 of cluster.x-k8s.io, so no pool has a health and no staged change starts.",
			"Rancher installs Cluster API by itself, minutes after its start. Check its feature flag turtles, or before 2.13 embedded-cluster-api.")
	case err != nil:
		c.failWith("Cluster API", err)
	default:
		c.add(Passed, "Cluster API", "Rancher serves "+served+".", "")
	}
}
