package rancher

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// classifyNetwork explains a request that got no reply. Go's own words hold ports and times,
// which change with each retry.
func classifyNetwork(ctx context.Context, err error) *Error {
	var (
		unknownCA x509.UnknownAuthorityError
		wrongHost x509.HostnameError
		badCert   *tls.CertificateVerificationError
		notTLS    tls.RecordHeaderError
		lookup    *net.DNSError
		network   net.Error
		operation *net.OpError
	)
	switch {
	case ctx.Err() != nil:
		return interrupted(ctx.Err())
	case errors.As(err, &unknownCA):
		return failure(Unreachable, "Rancher's certificate is signed by an authority that Paddock does not trust. Give that authority's certificate in PADDOCK_RANCHER_CA_FILE. A default Rancher serves it at /cacerts.")
	case errors.As(err, &wrongHost):
		return failure(Unreachable, "Rancher's certificate is for another host name. Use that name in the Rancher URL.")
	case errors.As(err, &badCert):
		return failure(Unreachable, "Rancher's certificate has expired or is not valid. Check it, PADDOCK_RANCHER_CA_FILE and this machine's clock.")
	case errors.As(err, &notTLS):
		return failure(Unreachable, "The server at the Rancher URL does not speak TLS. Check the URL's scheme and port.")
	case errors.As(err, &lookup):
		return failure(Unreachable, "Rancher's host name cannot be resolved. Check the Rancher URL and DNS.")
	case errors.As(err, &network) && network.Timeout():
		return timedOut()
	case errors.As(err, &operation) && operation.Op == "dial":
		return failure(Unreachable, "Paddock cannot connect to Rancher. Check that it is running and that the Rancher URL is right.")
	default:
		return failure(Unreachable, "The connection to Rancher broke before it answered. If this lasts, check Rancher and any proxy in front of it.")
	}
}

// classifyReply explains a reply that is not a success in JSON.
func classifyReply(about call, resp *http.Response, body []byte) *Error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		status = metav1.Status{}
	}
	status.Code = int32(resp.StatusCode)

	if about.resource == credentialResource {
		if err := classifyCredential(about, resp.StatusCode, body); err != nil {
			return err
		}
	}
	if about.isWrite() && overLimit(resp.StatusCode, body) {
		return tooLarge()
	}
	switch resp.StatusCode {
	case http.StatusNotFound:
		if hasType(resp, "text/html") {
			return notUnderstood()
		}
	case http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity:
		if !json.Valid(body) { // a proxy's page says nothing about the object
			return notUnderstood()
		}
	}
	return classifyStatus(about, status)
}

// classifyStatus explains an HTTP error or a watch's ERROR event. Where Kubernetes sent no
// Status, only the code is set.
func classifyStatus(about call, status metav1.Status) *Error {
	if status.Details == nil {
		status.Details = &metav1.StatusDetails{}
	}
	switch code := int(status.Code); {
	case code >= 500:
		return serverFault(status)
	case about.isWrite() && deniedByAdmission(status):
		return refusal(about, status) // a webhook picks its own code, so the code means nothing
	case isRedirect(code):
		return redirected()
	case code == http.StatusUnauthorized:
		return failure(Unauthorized, "Rancher does not accept Paddock's token. It may have expired, been deleted or be scoped to one cluster: give Paddock a new one without a scope. Or its user is disabled, as Rancher's user retention does to one who never logs in: enable the user, and exempt it.")
	case code == http.StatusTooManyRequests:
		return throttled(minPause)
	case hasCause(status, func(c metav1.StatusCause) bool { return c.Type == "NamespaceTerminating" }):
		return namespaceTerminating(about.namespace)
	case strings.Contains(status.Message, "custom resource definition is terminating"):
		return kindMissing(about)
	case code == http.StatusForbidden && strings.Contains(status.Message, "exceeded quota"):
		return failure(Forbidden, "A resource quota allows no more %s. Raise the quota, or delete some.", about.subject())
	case code == http.StatusForbidden:
		return forbidden(about)
	case code == http.StatusNotFound:
		return classifyAbsence(about, status)
	case code == http.StatusGone:
		err := failure(Unreachable, "Rancher dropped the version that Paddock was reading. If this lasts, check the load on Rancher.")
		err.expired = true
		return err
	case !about.isWrite():
		return notUnderstood()
	case status.Reason == metav1.StatusReasonAlreadyExists:
		return failure(AlreadyExists, "Rancher already has the %s %s/%s. Adopt it, or use another name.", about.kind, about.namespace, about.name)
	case code == http.StatusConflict, hasCause(status, func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" }):
		return conflict(about)
	case code == http.StatusBadRequest, code == http.StatusUnprocessableEntity:
		return refusal(about, status)
	default:
		return failure(Unreachable, "Rancher answered with HTTP status %d, which Paddock does not expect. Check any proxy in front of Rancher.", code)
	}
}

// classifyAbsence reads a 404, which proves that an object is gone only if it names that object.
func classifyAbsence(about call, status metav1.Status) *Error {
	named := status.Details
	names := func(group, resource, name string) bool {
		return status.Reason == metav1.StatusReasonNotFound && name != "" &&
			named.Group == group && named.Kind == resource && named.Name == name
	}
	switch {
	case names("", namespaceResource.Resource, about.namespace):
		return failure(NamespaceMissing, "Rancher has no namespace %s. Create a Fleet workspace of that name.", about.namespace)
	case names(about.resource.Group, about.resource.Resource, about.name):
		return failure(NotFound, "Rancher has no %s %s/%s.", about.kind, about.namespace, about.name)
	case named.Name != "", about.isManagement(), about.resource == namespaceResource:
		return failure(Unreachable, "A route that every Rancher has was not found. Rancher may be starting; if this lasts, check the Rancher URL.")
	default:
		return kindMissing(about)
	}
}

func hasCause(status metav1.Status, match func(metav1.StatusCause) bool) bool {
	return slices.ContainsFunc(status.Details.Causes, match)
}

func serverFault(status metav1.Status) *Error {
	if strings.Contains(status.Message, "failed calling webhook") {
		return failure(Unreachable, "Rancher cannot reach one of its admission webhooks. If this lasts, check the rancher-webhook deployment.")
	}
	// The code is left out: an outage swings between 502, 503 and 504.
	return failure(Unreachable, "Rancher or a proxy in front of it answered with a server error. If this lasts, check Rancher's health.")
}

func redirected() *Error {
	return failure(Unreachable, "The Rancher URL redirects elsewhere, and Paddock does not take its token there. Use Rancher's own address, with https.")
}

func throttled(wait time.Duration) *Error {
	err := failure(Throttled, "Rancher asked Paddock to slow down. If this lasts, lower PADDOCK_RANCHER_CONCURRENCY.")
	err.RetryAfter = wait
	return err
}

func forbidden(about call) *Error {
	if about.resource == clusterResource && about.verb == verbPatch {
		return failure(Forbidden, "Rancher does not allow Paddock's token to %s %s. Grant that, as deploy/rancher-role-clusters.yaml does.", about.verb, about.subject())
	}
	return failure(Forbidden, "Rancher does not allow Paddock's token to %s %s. Grant that right to the token's user, as deploy/rancher-role.yaml does.", about.verb, about.subject())
}

func conflict(about call) *Error {
	return failure(Conflict, "The %s %s/%s changed in Rancher after Paddock read it, and must be read again.", about.kind, about.namespace, about.name)
}

func namespaceTerminating(namespace string) *Error {
	return failure(NamespaceMissing, "The namespace %s is being deleted in Rancher. Create its Fleet workspace again once it is gone.", namespace)
}

func kindMissing(about call) *Error {
	if about.driver == nil {
		return failure(KindMissing, "Rancher does not serve %s. It may be starting; if this lasts, check the Rancher URL.", about.resource.GroupResource())
	}
	return failure(KindMissing, "Rancher does not serve the kind %s. Activate the node driver %s, or wait if Rancher is starting.", about.kind, about.driver.RancherName)
}
