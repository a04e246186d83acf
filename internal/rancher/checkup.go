package rancher

import (
	"cmp"
	"context"
	"regexp"
	"time"

	management "github.com/rancher/rancher/pkg/client/generated/management/v3"

	"github.com/paddock/paddock/client/wire"
)

// Version reads Rancher's version, which any user may.
func (c *Client) Version(ctx context.Context) (string, error) {
	var version management.Setting
	err := c.readManagement(ctx, managementCall(management.SettingType, "server-version"), "", &version)
	return cmp.Or(version.Value, version.Default), err
}

// tokenName matches the part of a token that is no secret.
var tokenName = regexp.MustCompile(`^([a-z0-9-]+):.`)

// TokenExpiry reads when the token ends, which is zero for never. It is not known for every kind of token.
func (c *Client) TokenExpiry(ctx context.Context) (expiry time.Time, known bool) {
	name := tokenName.FindStringSubmatch(c.transport.tokens.get(tokenFileTTL))
	var token management.Token
	if name == nil || c.readManagement(ctx, managementCall(management.TokenType, name[1]), "", &token) != nil {
		return time.Time{}, false
	}
	if expiry = timeOf(token.ExpiresAt); token.ExpiresAt == "" && token.TTLMillis > 0 && token.Created != "" {
		expiry = timeOf(token.Created).Add(time.Duration(token.TTLMillis) * time.Millisecond)
	}
	return expiry, !expiry.IsZero() || token.TTLMillis == 0
}

// ClusterAPI gives the version of Cluster API that Paddock would use. It takes no right, and fails
// with KindMissing where Rancher serves none.
func (c *Client) ClusterAPI(ctx context.Context) (version string, err error) {
	about := kindCall(capiGroup, "MachineDeployment", wire.DefaultNamespace, nil)
	about.verb = verbList
	for _, version = range capiVersions {
		err = c.do(ctx, about, func(ctx context.Context) error {
			_, err := c.kube.Get().AbsPath("/apis", capiGroup, version).DoRaw(ctx)
			return err
		})
		if ReasonOf(err) != KindMissing {
			break
		}
	}
	return version, err
}
