package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"unique"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/sandbox/provision"
)

func (c *cluster) read(ctx context.Context) (live provision.Cluster, found bool, err error) {
	err = c.engine.callInto(ctx, http.MethodGet, clusterCRD.uri(c.namespace, c.name), nil, &live)
	return live, err == nil, ignoreNotFound(err)
}

// readConfigs leaves out those that are missing.
func (c *cluster) readConfigs(ctx context.Context, live provision.Cluster) (map[provision.ConfigRef]provision.Config, error) {
	configs := map[provision.ConfigRef]provision.Config{}
	for _, entry := range live.Spec.RKEConfig.Pools {
		c.noteUse(c.clusterKey, entry.Config)
		config, found, err := c.readConfig(ctx, entry.Config)
		if err != nil {
			return nil, err
		} else if found {
			configs[entry.Config] = config
		}
	}
	return configs, nil
}

func (c *cluster) readConfig(ctx context.Context, ref provision.ConfigRef) (config provision.Config, found bool, err error) {
	uri, known := c.configURI(ref)
	if !known {
		return config, false, nil
	}
	var content json.RawMessage
	if err := c.engine.callInto(ctx, http.MethodGet, uri, nil, &content); err != nil {
		return config, false, ignoreNotFound(err)
	}
	if err := fastjson.Unmarshal(content, &config); err != nil {
		return config, false, err
	}
	err = fastjson.Unmarshal(content, &config.Values)
	return config, true, err
}

func (c *cluster) configURI(ref provision.ConfigRef) (uri string, known bool) {
	d, err := c.rancher.driver(ref.Kind)
	return crd{group: configGroup, plural: d.resource}.uri(c.namespace, ref.Name), err == nil && ref.Name != ""
}

// isRace reports whether someone else wrote first, so that a fresh try may succeed.
func isRace(err error) bool { return apierrors.IsConflict(err) }

// render gives each pool its new spec through apply, unless the cluster cannot be rendered.
func (c *cluster) render(ctx context.Context, live provision.Cluster, apply func(provision.Pool, provision.Spec) provision.Pool) error {
	if err := c.freezeSchemas(ctx, live); err != nil {
		return err
	}
	configs, err := c.readConfigs(ctx, live)
	if err != nil {
		return err
	}
	rendering := provision.Render(live, configs)
	for ref := range rendering.Claims {
		if err := c.setOwners(ctx, ref, configs[ref], append(configs[ref].Metadata.OwnerReferences, metav1.OwnerReference{
			APIVersion: provision.ClusterAPIVersion, Kind: clusterCRD.kind, Name: c.name, UID: c.uid,
			Controller: new(true), BlockOwnerDeletion: new(true),
		})); err != nil {
			return err
		}
	}
	for ref := range configs {
		c.named[ref] = true
	}
	if c.status.Rendered, c.status.Failure = true, rendering.Failure; rendering.Failure != "" {
		return nil
	}
	for name, pool := range c.pools {
		if !slices.ContainsFunc(rendering.Pools, func(spec provision.Spec) bool { return spec.Pool == name }) {
			c.setPool(name, pool.Erased())
		}
	}
	for _, spec := range rendering.Pools {
		if c.renderOnly {
			c.setPool(spec.Pool, provision.Unattended(spec))
		} else {
			c.setPool(spec.Pool, apply(c.pools[spec.Pool], spec))
		}
	}
	return nil
}

// freezeSchemas gives a new pool the driver's present schema, and one that has lost its own that
// one back. It also changes the pools in live.
func (c *cluster) freezeSchemas(ctx context.Context, live provision.Cluster) error {
	var patch operations
	schemas := map[string]string{}
	for i := range live.Spec.RKEConfig.Pools {
		entry := &live.Spec.RKEConfig.Pools[i]
		if entry.Schema == "" {
			if entry.Schema = c.schemas[entry.Name]; entry.Schema == "" {
				entry.Schema, _ = c.rancher.frozenSchema(entry.Config.Kind, nil) // an unknown kind fails the render
			}
			if entry.Schema != "" {
				patch = append(patch, setTo(fmt.Sprintf("/spec/rkeConfig/machinePools/%d/dynamicSchemaSpec", i), entry.Schema))
			}
		}
		schemas[entry.Name] = unique.Make(entry.Schema).Value()
	}
	if patch != nil {
		patch = append(patch, setTo("/metadata/resourceVersion", live.Metadata.ResourceVersion))
		var written stamp
		if err := c.engine.callInto(ctx, http.MethodPatch, clusterCRD.uri(c.namespace, c.name), patch, &written); err != nil {
			return err
		}
		c.status.Generation = written.Metadata.Generation
	}
	c.schemas = schemas
	return nil
}

func (c *cluster) setOwners(ctx context.Context, ref provision.ConfigRef, config provision.Config, owners []metav1.OwnerReference) error {
	uri, _ := c.configURI(ref)
	return c.engine.callInto(ctx, http.MethodPatch, uri, Object{
		"metadata": Object{"resourceVersion": config.Metadata.ResourceVersion, "ownerReferences": owners},
	}, nil)
}

// collect does for a deleted cluster what Kubernetes' garbage collector would.
func (c *cluster) collect(ctx context.Context) error {
	for ref := range c.objects {
		if err := c.remove(ctx, ref); err != nil {
			return err
		}
	}
	for ref := range c.named {
		config, _, err := c.readConfig(ctx, ref)
		if err != nil {
			return err
		}
		owners := config.Metadata.OwnerReferences
		switch others := slices.DeleteFunc(slices.Clone(owners), func(owner metav1.OwnerReference) bool { return owner.UID == c.uid }); {
		case len(others) == len(owners):
		case len(others) > 0:
			err = c.setOwners(ctx, ref, config, others)
		default:
			uri, _ := c.configURI(ref)
			err = c.engine.callInto(ctx, http.MethodDelete, uri, nil, nil)
		}
		if ignoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
