package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/deploy"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
)

// workspaceKey, under a role's namespacedRules, stands for each workspace.
const workspaceKey = wire.DefaultNamespace

// role is a GlobalRole in deploy.
type role struct {
	file            string
	Metadata        struct{ Name string }
	Description     string
	Rules           []rule
	NamespacedRules map[string][]rule `yaml:"namespacedRules"`
}

type rule struct {
	APIGroups        []string `yaml:"apiGroups"`
	Resources, Verbs []string
}

// shippedRoles gives the base role first.
func shippedRoles() ([]role, error) {
	files, err := fs.Glob(deploy.Roles, "rancher-role-*.yaml")
	if err != nil {
		return nil, err
	}
	var roles []role
	for _, file := range append([]string{deploy.BaseRole}, files...) {
		r := role{file: file}
		content, err := deploy.Roles.ReadFile(file)
		if err = cmp.Or(err, yaml.Unmarshal(content, &r)); err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		roles = append(roles, r)
	}
	return roles, nil
}

// need is the verbs that a role gives on one resource in one place. Its Right has no verb.
type need struct {
	rancher.Right
	verbs []string
}

func (r role) needs(workspaces []string) (needs []need) {
	add := func(namespace string, rules []rule) {
		for _, rule := range rules {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					needs = append(needs, need{rancher.Right{Group: group, Resource: resource, Namespace: namespace}, rule.Verbs})
				}
			}
		}
	}
	add("", r.Rules)
	for _, key := range slices.Sorted(maps.Keys(r.NamespacedRules)) {
		if key != workspaceKey {
			add(key, r.NamespacedRules[key])
			continue
		}
		for _, workspace := range workspaces {
			add(workspace, r.NamespacedRules[key])
		}
	}
	return needs
}

func (n need) String() string {
	text := strings.Join(n.verbs, ", ") + " on " + strings.TrimSuffix(n.Resource+"."+n.Group, ".")
	if n.Namespace != "" {
		text += " in " + n.Namespace
	}
	return text
}

// fix gives the rule as it is written in the role's file.
func (n need) fix(file string) string {
	under := "rules"
	if n.Namespace != "" {
		under = "namespacedRules." + n.Namespace
	}
	return fmt.Sprintf("Apply deploy/%s with {apiGroups: [%q], resources: [%q], verbs: [%s]} under %s, and give that role to Paddock's user.",
		file, n.Group, n.Resource, strings.Join(n.verbs, ", "), under)
}

func (c *checkup) roles(ctx context.Context, workspaces []string) error {
	roles, err := shippedRoles()
	if err != nil {
		return err
	}
	for _, r := range roles {
		if err := c.role(ctx, r, r.needs(workspaces)); err != nil {
			return err
		}
	}
	everything, err := c.client.Can(ctx, rancher.Right{Verb: "*", Group: "*", Resource: "*"})
	if everything {
		c.add(Warned, "Roles", "The token may do anything in Rancher.", "Make a user for Paddock alone, with User-Base and the roles in deploy/.")
	}
	return err
}

func (c *checkup) role(ctx context.Context, r role, needs []need) error {
	var misses []need
	rights, missed := 0, 0
	for _, n := range needs {
		miss := need{Right: n.Right}
		for _, n.Verb = range n.verbs {
			allowed, err := c.can(ctx, n.Right)
			if err != nil {
				return err
			}
			if rights++; !allowed {
				miss.verbs, missed = append(miss.verbs, n.Verb), missed+1
			}
		}
		if miss.verbs != nil {
			misses = append(misses, miss)
		}
	}
	name, verdict := r.Metadata.Name, Warned
	if r.file == deploy.BaseRole {
		verdict = Failed
	}
	switch {
	case rights == 0: // there is no workspace to check it in
	case missed == 0:
		c.add(Passed, "Roles", fmt.Sprintf("%s: the token has its %s.", name, core.Count(rights, "right")), "")
	case missed == rights && verdict != Failed:
		c.add(Skipped, "Roles", name+" is optional, and not granted. "+r.Description, "To use it, apply deploy/"+r.file+", and give that role to Paddock's user.")
	case missed == rights:
		c.add(Failed, "Roles", name+": the token has none of its rights.", "kubectl --context local apply -f deploy/"+r.file+", and give that role to Paddock's user.")
	default:
		for _, miss := range misses {
			c.add(verdict, "Roles", fmt.Sprintf("%s: the token lacks %s.", name, miss), miss.fix(r.file))
		}
	}
	return nil
}

// can also takes a role for credentials that has been limited to some of them by name.
func (c *checkup) can(ctx context.Context, right rancher.Right) (bool, error) {
	allowed, err := c.client.Can(ctx, right)
	if allowed || err != nil || right.Namespace != rancher.CredentialNamespace {
		return allowed, err
	}
	named, _ := c.client.Credentials(ctx) // without the role there are none
	for _, credential := range named {
		_, right.Name, _ = strings.Cut(credential.ID, ":")
		if allowed, err = c.client.Can(ctx, right); !allowed {
			break
		}
	}
	return allowed, err
}
