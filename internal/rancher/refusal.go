package rancher

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const maxFaults = 10

var (
	webhookDenial = regexp.MustCompile(`(?s)^admission webhook "([a-z0-9.-]+)" denied the request:?(.*)`)
	policyDenial  = regexp.MustCompile(`(?s)^[^:]*: ValidatingAdmissionPolicy '([a-z0-9.-]+)'(?: with binding '[^']*')? denied request:(.*)`)

	fieldPath = regexp.MustCompile(`^(\w{1,64})([\w./\[\]-]{0,200})$`)
	// safeDetail matches the ends of Kubernetes' own explanations that cannot hold a value.
	safeDetail = regexp.MustCompile(`(must be of type (?:string|boolean|array|integer|number|object)|field is immutable|(?:may not be more than|must have at most|must be no more than) \d+ (?:bytes|characters))(?:: "\w+")?$`)
	// quoted runs from the first quotation mark to the last, since escapes cannot be trusted.
	quoted = regexp.MustCompile("(?s)[\"'`](?:.*[\"'`]|.*)")

	faultKinds = map[metav1.CauseType]string{
		metav1.CauseTypeFieldValueRequired:     "is required",
		metav1.CauseTypeFieldValueDuplicate:    "has a duplicate value",
		metav1.CauseTypeFieldValueNotSupported: "has a value that is not supported",
		metav1.CauseTypeTypeInvalid:            "has the wrong type",
		metav1.CauseTypeForbidden:              "may not be set",
		metav1.CauseTypeTooLong:                "is too long",
		metav1.CauseTypeTooMany:                "has too many items",
	}
)

// admissionDenial gives the webhook or policy that refused a write, and its own words.
func admissionDenial(status metav1.Status) (who, why string) {
	if match := webhookDenial.FindStringSubmatch(status.Message); match != nil {
		return "admission webhook " + match[1], match[2]
	}
	if match := policyDenial.FindStringSubmatch(status.Message); match != nil {
		return "admission policy " + match[1], match[2]
	}
	return "", ""
}

func deniedByAdmission(status metav1.Status) bool {
	who, _ := admissionDenial(status)
	return who != ""
}

// refusal says why Rancher will not take an object, without the values that Kubernetes quotes.
func refusal(about call, status metav1.Status) *Error {
	object := "config"
	if about.resource == clusterResource {
		object = "pool"
	}
	if who, why := admissionDenial(status); who != "" {
		return failure(Refused, "Rancher's %s refused the change%s. Change the %s, or ask Rancher's administrator.", who, detail(scrub(why, about.secrets)), object)
	}
	why := strings.Join(faults(about, status.Details.Causes), "; ")
	if why == "" {
		why = scrub(quoted.ReplaceAllString(status.Message, " "+hidden+" "), about.secrets)
	}
	return failure(Refused, "Rancher refused the machine %[1]s%[2]s. Correct the %[1]s.", object, detail(why))
}

// sizeFault matches what Rancher's proxy, and etcd behind it, say of a write that is too large.
var sizeFault = regexp.MustCompile(`http: request body too large|etcdserver: request is too large|trying to send message larger than max`)

// overLimit has only words to go by where the status is 500, which would otherwise pass for an
// outage and be tried for ever. Only an ingress, or Kubernetes at its own higher limit, answers 413.
func overLimit(code int, body []byte) bool {
	return code == http.StatusRequestEntityTooLarge || code == http.StatusInternalServerError && sizeFault.Match(body)
}

func tooLarge() *Error {
	return failure(Refused, "The machine config is too large for Rancher or a proxy in front of it. Shorten its user data or annotations, or raise the limit: Rancher's is its setting public-api-body-limit.")
}

func detail(text string) string {
	if text = strings.TrimRight(text, ".:,; "); text == "" {
		return ""
	}
	return ": " + text
}

// faults gives each cause as a field and a kind of fault, sorted because Kubernetes' order varies.
func faults(about call, causes []metav1.StatusCause) []string {
	var found []string
	for _, cause := range causes {
		path := fieldPath.FindStringSubmatch(cause.Field)
		if path == nil {
			continue
		}
		name := path[1]
		if about.driver != nil {
			name, _ = paddockField(about.driver, name)
		}
		fault := name + path[2] + " " + cmp.Or(faultKinds[cause.Type], "has an invalid value")
		if match := safeDetail.FindStringSubmatch(cause.Message); match != nil {
			fault += " (" + match[1] + ")"
		}
		found = append(found, fault)
	}
	slices.Sort(found)
	found = slices.Compact(found)
	if len(found) > maxFaults {
		found = append(found[:maxFaults], "and more")
	}
	return found
}
